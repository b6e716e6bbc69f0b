#include "pinboard/address.hpp"

#include <algorithm>

#include "os/socket.hpp"

namespace pillion::pinboard {
namespace {

/// IPv4 first: a name such as localhost has both kinds, and more servers listen on that one.
Result<std::vector<os::Address>> addresses_of(const HostPort& where) {
  auto found = os::resolve(where);
  if (found) std::ranges::stable_partition(*found, [](const auto& one) { return one.family() == AF_INET; });
  return found;
}

Result<HostPort> facing_pinboard(const config::Pinboard& settings, std::uint16_t port) {
  const auto peers = addresses_of(settings.url.server);
  Error cause = peers ? Error{} : peers.error();
  for (const os::Address& peer : peers.value_or(std::vector<os::Address>{})) {
    const auto own = os::address_towards(peer);
    if (own) return HostPort{own->numeric().host, port};
    cause = own.error();
  }
  return fail(
      "cannot tell which address Pinboard reaches this host by ({}); check pinboard.url, or set "
      "pinboard.listen to that address",
      cause.message);
}

}  // namespace

Result<HostPort> listen_address(const config::Pinboard& settings) {
  if (settings.listen.host.empty()) return facing_pinboard(settings, settings.listen.port);
  const auto found = addresses_of(settings.listen);
  if (!found) return fail("pinboard.listen: {}", found.error().message);
  return found->front().numeric();
}

Result<std::string> advertised_url(const config::Pinboard& settings, const HostPort& bound) {
  if (settings.advertise_url) return settings.advertise_url->text();
  const auto server = needs_route(settings, bound) ? facing_pinboard(settings, bound.port) : bound;
  if (!server) return std::unexpected(server.error());
  return Url{.server = *server}.text();
}

bool needs_route(const config::Pinboard& settings, const HostPort& bound) {
  return !settings.advertise_url && (bound.host == "0.0.0.0" || bound.host == "::");
}

bool resolves_without_dns(const std::string& host) { return host == "localhost" || is_ip_address(host); }

}  // namespace pillion::pinboard
