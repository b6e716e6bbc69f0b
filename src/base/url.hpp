#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace pillion {

/// A host name or address, and a port.
struct HostPort {
  std::string host{};  ///< IPv6 without its brackets.
  std::uint16_t port = 0;

  /// "host:port", with IPv6 in brackets.
  std::string text() const;
  bool operator==(const HostPort&) const = default;
};

bool is_ip_address(const std::string& host);

/// "example.com." is the same host as "example.com" to all but DNS.
std::string_view without_final_dot(std::string_view host);

/// Whether `host` is `domain` or a name under it.
bool is_in_domain(std::string_view host, std::string_view domain);

/// Reads "host:port", "[::1]:port" or ":port". Without a port, `default_port` stands if there is one.
Result<HostPort> parse_host_port(std::string_view text, std::optional<std::uint16_t> default_port = {});

/// An http or https URL.
struct Url {
  bool tls = false;
  HostPort server{};
  std::string target{};    ///< The path and query as written: empty, or beginning with "/".
  std::string userinfo{};  ///< Only a proxy's URL may have one. Never part of `text`.

  /// The host, with the port unless it is the scheme's own.
  std::string authority() const;
  /// Such as "https://host".
  std::string origin() const;
  std::string text() const { return origin() + target; }
  /// The target with `suffix` added to its path, with no doubled "/".
  std::string target_with(std::string_view suffix) const;
  bool operator==(const Url&) const = default;
};

enum class Userinfo { refuse, allow };

/// An error never quotes the URL's credentials.
Result<Url> parse_url(std::string_view text, Userinfo userinfo = Userinfo::refuse);

}  // namespace pillion
