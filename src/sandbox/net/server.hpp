#pragma once

#include <functional>

#include "sandbox/world.hpp"

namespace pillion::sandbox {

struct ServerOptions {
  // Without a port, the usual one is taken if it is free. Port 0 takes any.
  std::optional<std::uint16_t> page_port{};
  std::optional<std::uint16_t> core_port{};
  std::optional<std::uint16_t> pinboard_port{};
  // With these PEM files, Core speaks HTTPS.
  std::string tls_cert{};
  std::string tls_key{};
};

/// Serves the page, Core and Pinboard on 127.0.0.1 until SIGINT or SIGTERM.
/// Calls `on_ready` with the page's URL once all three listen and `world` has the other two URLs.
Result<> serve(World& world, const ServerOptions& options,
               const std::function<void(const std::string&)>& on_ready);

}  // namespace pillion::sandbox
