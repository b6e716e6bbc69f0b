#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "config/steps.hpp"

namespace pillion::config {
namespace {

std::vector<std::string> named_by(const std::vector<std::string>& lists, const Config& config,
                                  Problems& problems) {
  std::vector<std::string> names;
  for (const std::string& list : lists) {
    const bool is_one_name = std::ranges::count(config.processes, list, &Process::name) > 0;
    for (const std::string_view pattern :
         is_one_name || list.empty() ? std::vector<std::string_view>{list} : split(list, ',')) {
      const std::size_t before = names.size();
      for (const Process& process : config.processes) {
        if (matches_name(std::string(trim(pattern)), process.name)) names.push_back(process.name);
      }
      if (names.size() == before)
        problems.add({.name = "--only"}, format("there is no process \"{}\"", excerpt(pattern)));
    }
  }
  return names;
}

}  // namespace

void keep_only_chosen(const Request& request, Config& config, Problems& problems) {
  const auto given = request.flags.find("only");
  if (given == request.flags.end()) return;
  std::map<std::string_view, const Process*> by_name;
  for (const Process& process : config.processes) by_name[process.name] = &process;

  std::vector<std::string> wanted = named_by(given->second, config, problems);
  std::set<std::string> chosen;
  while (!wanted.empty()) {
    const std::string name = std::move(wanted.back());
    wanted.pop_back();
    if (by_name.contains(name) && chosen.insert(name).second)
      std::ranges::copy(by_name.at(name)->after, std::back_inserter(wanted));
  }
  for (const Process& process : config.processes) {
    if (!chosen.contains(process.name)) config.left_out.push_back(process.name);
  }
  std::erase_if(config.processes, [&](const Process& process) { return !chosen.contains(process.name); });
  if (std::ranges::all_of(config.processes, [](const Process& one) { return one.namespaces.empty(); }))
    config.pinboard.reset();
}

}  // namespace pillion::config
