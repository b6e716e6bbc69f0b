#include "routing/exposed_ports.hpp"

#include <set>

#include "os/socket.hpp"

namespace pillion::routing {

ExposedPorts::ExposedPorts(os::Loop& loop, const supervise::Table& table, Duration drain_timeout)
    : loop_(loop),
      table_(table),
      drain_timeout_(drain_timeout),
      close_unused_(loop, [this] { close_unused(); }) {}

void ExposedPorts::Port::begin(proxy::Exchange& exchange) {
  if (router) return exchange.hand_to(*router);
  exchange.reply({.status = 503, .body = "pillion: the process is not running\n", .retry_later = true});
}

Result<> ExposedPorts::open(const std::vector<config::Process>& specs) {
  // A port that gets another host loses its connections, so those come last, when little can still fail.
  std::vector<const config::Process*> changed;
  for (const config::Process& spec : specs) {
    const auto known = spec.expose ? ports_.find(spec.expose->port) : ports_.end();
    if (spec.expose && known == ports_.end()) changed.insert(changed.begin(), &spec);
    if (known != ports_.end() && (!known->second.door || known->second.address != spec.expose))
      changed.push_back(&spec);
  }

  std::map<std::uint16_t, std::optional<HostPort>> earlier;
  for (const config::Process* spec : changed) {
    const auto [entry, is_new] = ports_.try_emplace(spec->expose->port);
    earlier.try_emplace(entry->first, is_new ? std::nullopt : std::optional(entry->second.address));
    const Result<> listening = listen(entry->second, *spec->expose);
    if (listening) continue;
    for (const auto& [number, address] : earlier) {
      if (address) std::ignore = listen(ports_.at(number), *address);
      if (!address) ports_.erase(number);
    }
    return fail("{}: {}; choose another address for expose", spec->name, listening.error().message);
  }
  return {};
}

Result<> ExposedPorts::listen(Port& port, const HostPort& address) {
  port.door.reset();
  auto listener = os::listen_tcp(address);
  if (!listener) return std::unexpected(listener.error());
  port.address = address;
  port.door.emplace(loop_, std::move(*listener), port, proxy::Timeouts{}, proxy::Clients::anybody);
  return {};
}

void ExposedPorts::follow(supervise::Unit& unit) {
  const config::Process& latest = unit.latest_spec();
  const auto known = routers_.find(latest.name);
  const bool is_exposed = (latest.expose || unit.spec().expose) && table_.find(latest.name) != nullptr;
  if (!is_exposed && known == routers_.end()) return;
  close_unused_.soon();
  if (!is_exposed) {
    known->second.follow(nullptr);
    known->second.reconsider();
    for (auto& [number, port] : ports_) {
      if (port.router == &known->second) port.router = nullptr;
    }
    routers_.erase(known);
    return;
  }
  const auto forget = [this](std::uint16_t child_port) {
    for (auto& [number, port] : ports_) {
      if (port.door) port.door->forget(child_port);
    }
  };
  const auto [entry, is_new] = routers_.try_emplace(
      latest.name, loop_, Balancer::Options{supervise::Proxy::expose, drain_timeout_, forget});
  if (is_new) entry->second.follow(&unit);
  const auto port = latest.expose ? ports_.find(latest.expose->port) : ports_.end();
  if (port != ports_.end() && !table_.is_being_removed(latest.name)) port->second.router = &entry->second;
}

/// A port that a reload has taken away lasts as long as the children that were exposed on it.
void ExposedPorts::close_unused() {
  std::set<std::uint16_t> used;
  for (const auto& [name, router] : routers_) {
    const supervise::Process& process = *table_.find(name);
    for (const auto& address : {process.spec().expose, process.latest_spec().expose}) {
      if (address) used.insert(address->port);
    }
  }
  std::erase_if(ports_, [&](const auto& port) { return !used.contains(port.first); });
}

std::size_t ExposedPorts::waiting_for(std::string_view process) const {
  const auto found = routers_.find(process);
  return found == routers_.end() ? 0 : found->second.waiting();
}

}  // namespace pillion::routing
