#include "base/url.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace pillion {
namespace {

bool is_host(const std::string& host, bool bracketed) {
  // IPv4 too, so that a manifest can write [$(POD_IP)]:7070 without knowing the cluster's family.
  if (bracketed) return is_ip_address(host);
  return std::ranges::all_of(host, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_';
  });
}

std::string bracketed(const std::string& host) { return host.contains(':') ? '[' + host + ']' : host; }

std::uint16_t scheme_port(bool tls) { return tls ? 443 : 80; }

}  // namespace

bool is_ip_address(const std::string& host) {
  in6_addr address{};
  return ::inet_pton(host.contains(':') ? AF_INET6 : AF_INET, host.c_str(), &address) == 1;
}

std::string_view without_final_dot(std::string_view host) {
  return host.substr(0, host.size() - (host.ends_with('.') ? 1 : 0));
}

bool is_in_domain(std::string_view host, std::string_view domain) {
  host = without_final_dot(host);
  domain = without_final_dot(domain);
  return host == domain || host.ends_with(format(".{}", domain));
}

std::string HostPort::text() const { return format("{}:{}", bracketed(host), port); }

Result<HostPort> parse_host_port(std::string_view text, std::optional<std::uint16_t> default_port) {
  const std::size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  const std::string_view name = text.substr(0, colon);
  const bool in_brackets = name.starts_with('[') && name.ends_with(']');
  const std::string host = lower_case(in_brackets ? name.substr(1, name.size() - 2) : name);
  const auto port =
      colon == std::string_view::npos ? default_port : parse_integer<std::uint16_t>(text.substr(colon + 1));
  if (!port || !is_host(host, in_brackets)) {
    return fail("\"{}\" is not a host and port; write it like 127.0.0.1:8080 or [::1]:8080", excerpt(text));
  }
  return HostPort{host, *port};
}

std::string Url::authority() const {
  return server.port == scheme_port(tls) ? bracketed(server.host) : server.text();
}

std::string Url::origin() const { return format("{}://{}", tls ? "https" : "http", authority()); }

std::string Url::target_with(std::string_view suffix) const {
  const std::string_view whole = target;
  const std::string_view path = whole.substr(0, whole.find('?'));
  return format("{}{}{}", path.substr(0, path.find_last_not_of('/') + 1), suffix, whole.substr(path.size()));
}

Result<Url> parse_url(std::string_view text, Userinfo userinfo) {
  text = trim(text);
  const std::size_t scheme_end = text.find("://");
  const std::string scheme = lower_case(text.substr(0, scheme_end));
  if (scheme_end == std::string_view::npos || (scheme != "http" && scheme != "https")) {
    return fail("the URL must begin with http:// or https://");
  }
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte <= ' ' || byte >= 0x7f; })) {
    return fail("the URL holds a space or a character that is not ASCII; percent-encode it");
  }
  Url url{.tls = scheme == "https"};
  const std::string_view rest = text.substr(scheme_end + 3, text.find('#') - scheme_end - 3);
  std::string_view authority = rest.substr(0, rest.find_first_of("/?"));
  url.target = rest.substr(authority.size());
  if (url.target.starts_with('?')) url.target.insert(0, "/");

  if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) {
    if (userinfo == Userinfo::refuse) return fail("the URL must not hold a user name or password");
    url.userinfo = authority.substr(0, at);
    authority.remove_prefix(at + 1);
  }
  const auto server = parse_host_port(authority, scheme_port(url.tls));
  if (!server || server->host.empty() || server->port == 0) {
    return fail("the URL has no valid host and port; write it like https://example.com:8443");
  }
  url.server = *server;
  return url;
}

}  // namespace pillion
