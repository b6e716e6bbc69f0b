#pragma once

#include "proxy/context.hpp"

namespace pillion::proxy {

/// The advertised port, or an exposed one: it reads each request's head, asks a Router, and relays the rest
/// as bytes. Destroying it closes every connection, and ends their exchanges. Call from the loop's thread.
class FrontDoor {
 public:
  FrontDoor(os::Loop& loop, Fd listener, Router& router, const Timeouts& timeouts = {},
            Clients clients = Clients::pinboard);

  const http::Counters& counters() const { return context_.listener.counters(); }

  /// Closes the idle connections to this port: the child behind it is going or gone.
  void forget(std::uint16_t port) { context_.pool.forget(port); }

 private:
  Context context_;
};

}  // namespace pillion::proxy
