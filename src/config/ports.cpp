#include <map>

#include "config/replicas.hpp"
#include "config/steps.hpp"

namespace pillion::config {
namespace {

class PortRules {
 public:
  PortRules(const Config& config, const Sources& sources, bool warn_of_turns, Problems& problems)
      : config_(config), sources_(sources), warn_of_turns_(warn_of_turns), problems_(problems) {}

  void apply() {
    if (config_.pinboard) holders_[config_.pinboard->listen.port] = {"pinboard.listen", true};
    if (config_.admin_listen) holders_[config_.admin_listen->port] = {"admin_listen", true};
    for (std::size_t at = 0; at < config_.processes.size(); ++at)
      take_exposed_port(config_.processes[at], sources_.processes[at].origin_of("expose"));
    for (std::size_t at = 0; at < config_.processes.size(); ++at)
      take_ports(config_.processes[at], sources_.processes[at].origin_of("port"));
  }

 private:
  struct Holder {
    std::string name;
    bool always;  ///< From Pillion's start to its end.
    bool is_exposed = false;
  };

  void take_exposed_port(const Process& process, const Origin& origin) {
    if (!process.expose) return;
    const auto [earlier, fresh] =
        holders_.try_emplace(process.expose->port, Holder{"the expose of " + process.name, true, true});
    if (!fresh) problems_.add(origin, format("{} has this port too; choose another", earlier->second.name));
  }

  void take_ports(const Process& process, const Origin& origin) {
    // The rules for Pinboard have a better cure for this one.
    if (config_.pinboard && !process.namespaces.empty() && process.port == config_.pinboard->listen.port)
      return;
    const auto scaled = config_.scale.find(process.name);
    const PortRange ports =
        ports_of(process, scaled == config_.scale.end() ? process.replicas : scaled->second);
    const Holder holder{"process " + process.name, !process.is_job() && process.start == Start::now};
    bool has_clashed = false;
    for (unsigned port = ports.first; port < ports.end; ++port) {
      const auto [earlier, fresh] = holders_.try_emplace(port, holder);
      if (fresh) continue;
      const std::string which = port == ports.first
                                    ? "this port"
                                    : format("{}, the port of copy {},", port, port - ports.first + 1);
      if (!has_clashed) report(origin, holder, earlier->second, which);
      has_clashed = true;
      if (holder.always && !earlier->second.always) earlier->second = holder;
    }
  }

  void report(const Origin& origin, const Holder& holder, const Holder& earlier, const std::string& which) {
    const std::string clash = format("{} has {} too", earlier.name, which);
    if (sources_.is_procfile()) {
      // Every entry of a Procfile is given a port, whether it listens or not.
      problems_.warn(origin, format("its $PORT is that of {}; if it listens, change one", earlier.name));
    } else if (earlier.is_exposed) {
      problems_.add(origin, clash + "; remove this one, and each child gets a free port as $PORT");
    } else if (holder.always && earlier.always) {
      problems_.add(origin, clash + "; choose another, or to share it on purpose set PORT in env instead");
    } else if (warn_of_turns_) {
      problems_.warn(origin, clash + "; choose another, unless the two never run at once");
    }
  }

  const Config& config_;
  const Sources& sources_;
  bool warn_of_turns_;
  Problems& problems_;
  std::map<unsigned, Holder> holders_;
};

}  // namespace

void check_ports(const Config& config, const Sources& sources, bool warn_of_turns, Problems& problems) {
  PortRules(config, sources, warn_of_turns, problems).apply();
}

}  // namespace pillion::config
