#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "config/replicas.hpp"
#include "config/steps.hpp"

namespace pillion::config {
namespace {

Result<> add_scale(std::string_view text, Config& config) {
  const auto scale = parse_scale(text);
  if (!scale) return std::unexpected(scale.error());
  const auto process = std::ranges::find(config.processes, scale->process, &Process::name);
  if (process == config.processes.end()) return fail("there is no process \"{}\"", excerpt(scale->process));
  if (const Result<> fits = check_count(*process, scale->count); !fits)
    return fail("{}: {}", process->name, fits.error().message);
  config.scale[process->name] = scale->count;
  return {};
}

/// A command could reach only one of the two.
void check_names_of_copies(const Config& config, Problems& problems) {
  std::map<std::string_view, unsigned> counts(config.scale.begin(), config.scale.end());
  for (const Process& process : config.processes) {
    if (process.replicas > 1) counts.emplace(process.name, process.replicas);
  }
  for (const Process& process : config.processes) {
    const std::string_view name = process.name;
    const std::size_t dot = name.rfind('.');
    const auto other = counts.find(name.substr(0, dot));
    const auto copy = parse_integer<unsigned>(name.substr(dot + 1));
    if (dot != std::string_view::npos && other != counts.end() && copy > 0U && copy <= other->second)
      problems.add({}, format("{} is also the name of a copy of {}; rename it", name, other->first));
  }
}

}  // namespace

void resolve_scale(const Request& request, Config& config, Problems& problems) {
  const auto given = request.flags.find("scale");
  for (const std::string& list : given == request.flags.end() ? std::vector<std::string>() : given->second) {
    for (const std::string_view item : split(list, ',')) {
      if (const Result<> added = add_scale(item, config); !added)
        problems.add({.name = "--scale"}, added.error().message);
    }
  }
  check_names_of_copies(config, problems);
}

}  // namespace pillion::config
