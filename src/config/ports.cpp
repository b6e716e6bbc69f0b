#include <map>

#include "config/steps.hpp"

namespace pillion::config {

void check_ports(const Config& config, const Sources& sources, bool warn_of_turns, Problems& problems) {
  struct PortHolder {
    std::string name;
    bool always;  ///< From Pillion's start to its end.
  };
  std::map<std::uint16_t, PortHolder> holders;
  if (config.pinboard) holders[config.pinboard->listen.port] = {"pinboard.listen", true};
  if (config.admin_listen) holders[config.admin_listen->port] = {"admin_listen", true};
  for (std::size_t at = 0; at < config.processes.size(); ++at) {
    const Process& process = config.processes[at];
    if (!process.port) continue;
    // The rules for Pinboard have a better cure for this one.
    if (config.pinboard && !process.namespaces.empty() && process.port == config.pinboard->listen.port)
      continue;
    const PortHolder holder{"process " + process.name,
                            process.type == ProcessType::endless && process.start == Start::now};
    const auto [earlier, fresh] = holders.try_emplace(*process.port, holder);
    if (fresh) continue;

    const Origin& origin = sources.processes[at].origin_of("port");
    const std::string clash = format("{} has this port too", earlier->second.name);
    if (sources.is_procfile) {
      // Every entry of a Procfile is given a port, whether it listens or not.
      problems.warn(origin,
                    format("its $PORT is that of {}; if it listens, change one", earlier->second.name));
    } else if (holder.always && earlier->second.always) {
      problems.add(origin, clash + "; choose another, or to share it on purpose set PORT in env instead");
    } else if (warn_of_turns) {
      problems.warn(origin, clash + "; choose another, unless the two never run at once");
    }
    if (holder.always && !earlier->second.always) earlier->second = holder;
  }
}

}  // namespace pillion::config
