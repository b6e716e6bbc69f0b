#pragma once

#include "base/result.hpp"
#include "config/config.hpp"

namespace pillion::pinboard {

/// The numeric address to listen on. By default it is the one from which Pinboard is reached.
/// Like `advertised_url`, it blocks for as long as DNS does.
Result<HostPort> listen_address(const config::Pinboard& settings);

/// The configured URL, or else the one that leads to a listener at `bound`.
Result<std::string> advertised_url(const config::Pinboard& settings, const HostPort& bound);

/// Whether `advertised_url` has to find the route to Pinboard.
bool needs_route(const config::Pinboard& settings, const HostPort& bound);

/// Whether a host is found without asking the network.
bool resolves_without_dns(const std::string& host);

}  // namespace pillion::pinboard
