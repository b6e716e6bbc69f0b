#pragma once

#include <functional>
#include <optional>

#include "base/url.hpp"

namespace pillion::http {

/// The value of an environment variable, or null.
using Getenv = std::function<const char*(const char*)>;

/// The proxy through which `url` is to be reached, by curl's rules for https_proxy, http_proxy and no_proxy,
/// in either case. An entry of no_proxy is "*", a domain with its subdomains, an address or a CIDR range.
Result<std::optional<Url>> forward_proxy_for(const Url& url, const Getenv& getenv);

}  // namespace pillion::http
