#pragma once

#include <cstdint>
#include <string_view>

#include "http/peer.hpp"

/// What passes between the front door and whoever routes its requests, on the loop's thread.
namespace pillion::proxy {

class Router;

/// One request, from its head until its response is sent or its tunnel is closed.
/// The Router calls `reply` or `forward` once, inside `begin` or later, and again after `take_back`.
class Exchange {
 public:
  virtual ~Exchange() = default;

  // Valid until `reply` or `forward`.
  virtual std::string_view method() const = 0;
  virtual std::string_view target() const = 0;  ///< Path and query as sent, beginning with "/".
  virtual std::string_view secret() const = 0;  ///< Pinboard-Proxy-Secret, which the child never sees.

  virtual std::size_t size() const = 0;  ///< The bytes of it that are kept while it waits.

  /// Takes these first bytes off the target, as if they had never been sent.
  virtual void drop_from_target(std::size_t count) = 0;
  /// From now on that Router decides, and hears of the end.
  void hand_to(Router& router);

  virtual void reply(const http::LocalReply& reply) = 0;

  /// Relays to this loopback port, without the first `strip` bytes of the target. The child is told
  /// of those, and they are put back on a `Location` that is a path.
  virtual void forward(std::uint16_t port, std::size_t strip) = 0;

  /// Ends it at any stage: no further byte passes either way. A client with no response yet gets 503.
  virtual void cut() = 0;

  /// True once the response has begun as a tunnel or an event stream, which has no end to wait for.
  virtual bool endless() const = 0;

  /// For the Router's own use.
  std::uint64_t tag = 0;

 protected:
  Router* router_ = nullptr;
};

class Router {
 public:
  virtual ~Router() = default;

  virtual void begin(Exchange& exchange) = 0;

  /// Once for each `begin`, after which the Exchange must not be used. It may be called from inside
  /// `reply`, `forward` or `cut`.
  virtual void end(Exchange& exchange) = 0;
  /// The port refused the connection, and no child has seen any of the request. If this returns true the
  /// Router decides again, later. Otherwise the client gets 503.
  virtual bool take_back(Exchange& /*exchange*/) { return false; }
};

inline void Exchange::hand_to(Router& router) {
  router_ = &router;
  router.begin(*this);
}

}  // namespace pillion::proxy
