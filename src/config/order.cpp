#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "config/steps.hpp"

namespace pillion::config {
namespace {

/// For each process, the positions of those that it waits for.
using Waits = std::vector<std::vector<std::size_t>>;

Waits find_waits(const std::vector<Process>& processes, const std::vector<ProcessValues>& written,
                 Problems& problems) {
  std::vector<std::string_view> names;
  std::map<std::string_view, std::size_t> positions;
  for (const Process& process : processes) {
    positions.emplace(process.name, names.size());
    names.emplace_back(process.name);
  }
  constexpr std::size_t most_names_to_search = 1000;
  Waits waits(processes.size());
  for (std::size_t at = 0; at < processes.size(); ++at) {
    for (const std::string& name : processes[at].after) {
      if (const auto found = positions.find(name); found != positions.end()) {
        waits[at].push_back(found->second);
        const Process& earlier = processes[found->second];
        if (earlier.type == ProcessType::progressive && earlier.restart == Restart::always) {
          problems.add(
              written[at].origin_of("after"),
              format("{} is restarted even when it succeeds, so the wait would never end; change its restart",
                     name));
        }
        continue;
      }
      const std::string_view near =
          problems.full() || names.size() > most_names_to_search ? "" : nearest(name, names);
      problems.add(written[at].origin_of("after"),
                   format("no process is named \"{}\"; {}", excerpt(name),
                          near.empty() ? "add it, or remove the name" : format("did you mean {}?", near)));
    }
  }
  return waits;
}

struct Step {
  std::size_t process;
  std::size_t waits_followed = 0;
};

std::string describe_cycle(std::span<const Step> cycle, const std::vector<Process>& processes) {
  constexpr std::size_t most_named = 20;
  std::string text;
  for (const Step& step : cycle.first(std::min(cycle.size(), most_named))) {
    text += processes[step.process].name + " -> ";
  }
  if (cycle.size() > most_named) text += format("({} more) -> ", cycle.size() - most_named);
  return format("a cycle, so none could start: {}{}; remove one of these waits", text,
                processes[cycle.front().process].name);
}

}  // namespace

void check_order(const std::vector<Process>& processes, const std::vector<ProcessValues>& written,
                 Problems& problems) {
  const Waits waits = find_waits(processes, written, problems);
  std::vector<bool> seen(processes.size());
  std::vector<std::optional<std::size_t>> place_on_path(processes.size());
  std::vector<Step> path;  // In place of recursion: a chain may be as long as the file.
  const auto enter = [&](std::size_t process) {
    if (seen[process]) return;
    seen[process] = true;
    place_on_path[process] = path.size();
    path.push_back({process});
  };
  for (std::size_t first = 0; first < processes.size(); ++first) {
    for (enter(first); !path.empty();) {
      Step& step = path.back();
      if (step.waits_followed == waits[step.process].size()) {
        place_on_path[step.process].reset();
        path.pop_back();
        continue;
      }
      const std::size_t next = waits[step.process][step.waits_followed++];
      if (const auto place = place_on_path[next]) {
        problems.add(written[next].origin_of("after"),
                     describe_cycle(std::span(path).subspan(*place), processes));
      }
      enter(next);
    }
  }
}

}  // namespace pillion::config
