#pragma once

#include <map>

#include "proxy/front_door.hpp"
#include "routing/router.hpp"
#include "supervise/table.hpp"

namespace pillion::routing {

/// The ports that `expose` names. Each stays open through its process's restarts, and through a reload that
/// gives it to another. Call from the loop's thread.
class ExposedPorts {
 public:
  ExposedPorts(os::Loop& loop, const supervise::Table& table, Duration drain_timeout);

  /// Listens where these processes want it, ahead of `Table::apply`. After a failure, no port is new.
  Result<> open(const std::vector<config::Process>& specs);

  /// Call when a Unit is added, has changed or has been removed.
  void follow(supervise::Unit& unit);

  /// How many requests wait for a child of this process.
  std::size_t waiting_for(std::string_view process) const;

 private:
  struct Port final : proxy::Router {
    void begin(proxy::Exchange& exchange) override;
    void end(proxy::Exchange& /*exchange*/) override {}

    HostPort address;
    routing::Router* router = nullptr;
    std::optional<proxy::FrontDoor> door;
  };

  Result<> listen(Port& port, const HostPort& address);
  void close_unused();

  os::Loop& loop_;
  const supervise::Table& table_;
  Duration drain_timeout_;
  std::map<std::string, Router, std::less<>> routers_;
  std::map<std::uint16_t, Port> ports_;  ///< After the routers, which hear of the exchanges that end with it.
  Timer close_unused_;
};

}  // namespace pillion::routing
