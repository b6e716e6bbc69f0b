#include "http/forward_proxy.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace pillion::http {
namespace {

std::string_view either_case(const Getenv& getenv, const char* upper) {
  for (const char* value : {getenv(lower_case(upper).c_str()), getenv(upper)}) {
    if (value != nullptr && !trim(value).empty()) return trim(value);
  }
  return {};
}

bool in_range(const std::string& host, std::string_view range) {
  const std::size_t slash = range.find('/');
  const int family = host.contains(':') ? AF_INET6 : AF_INET;
  const unsigned width = family == AF_INET6 ? 128 : 32;
  const auto bits =
      slash == std::string_view::npos ? width : parse_integer<unsigned>(range.substr(slash + 1));
  std::array<unsigned char, 16> ours{};
  std::array<unsigned char, 16> theirs{};
  if (!bits || *bits > width || ::inet_pton(family, host.c_str(), ours.data()) != 1 ||
      ::inet_pton(family, std::string(range.substr(0, slash)).c_str(), theirs.data()) != 1) {
    return false;
  }
  for (unsigned bit = 0; bit < *bits; ++bit) {
    if (((ours[bit / 8] ^ theirs[bit / 8]) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool exempts(std::string_view entry, const HostPort& server) {
  if (entry == "*" || in_range(server.host, entry)) return true;
  entry.remove_prefix(std::min(entry.find_first_not_of("*."), entry.size()));
  const auto named = parse_host_port(entry, server.port);
  return named && named->port == server.port && is_in_domain(server.host, named->host);
}

}  // namespace

Result<std::optional<Url>> forward_proxy_for(const Url& url, const Getenv& getenv) {
  const char* variable = url.tls ? "HTTPS_PROXY" : "HTTP_PROXY";
  const std::string_view text = either_case(getenv, variable);
  const auto exempt = [&](std::string_view entry) { return exempts(trim(entry), url.server); };
  if (text.empty() || std::ranges::any_of(split(either_case(getenv, "NO_PROXY"), ','), exempt)) {
    return std::nullopt;
  }
  const auto proxy = parse_url(format("{}{}", text.contains("://") ? "" : "http://", text), Userinfo::allow);
  if (!proxy || proxy->tls) return fail("{} must name a proxy like http://proxy.example:3128", variable);
  return *proxy;
}

}  // namespace pillion::http
