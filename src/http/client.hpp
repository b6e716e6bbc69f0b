#pragma once

#include <memory>
#include <string>

#include "base/url.hpp"
#include "http/transport.hpp"
#include "os/loop.hpp"

namespace pillion::http {

struct Destination {
  Url url{};  ///< Only its scheme, host and port count.
  Duration connect_timeout = 2s;
  std::string ca_file{};  ///< Empty for the system's. TLS is always verified.
  /// Obey HTTP_PROXY, HTTPS_PROXY and NO_PROXY: for Core and Pinboard, never for a child.
  bool use_proxy = false;
};

/// A transport on a thread of its own, which starts with the first request. It keeps that thread
/// for good and its connection alive, and resolves the name again whenever it reconnects (see `Dialer`).
std::unique_ptr<Transport> make_client(os::Loop& loop, Destination destination);

}  // namespace pillion::http
