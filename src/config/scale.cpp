#include <algorithm>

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

}  // namespace

void resolve_scale(const Request& request, Config& config, Problems& problems) {
  const auto given = request.flags.find("scale");
  if (given == request.flags.end()) return;
  for (const std::string& list : given->second) {
    for (const std::string_view item : split(list, ',')) {
      if (const Result<> added = add_scale(item, config); !added)
        problems.add({.name = "--scale"}, added.error().message);
    }
  }
}

}  // namespace pillion::config
