#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/fd.hpp"
#include "http/patience.hpp"
#include "os/loop.hpp"

/// The advertised port: it reads each request's head, asks a Router, and relays the rest as bytes.
/// Everything here happens on the loop's thread.
namespace pillion::proxy {

/// An answer from Pillion itself.
struct Reply {
  int status = 0;
  std::string body{};
  std::string_view content_type = "text/plain; charset=utf-8";
  bool retry_later = false;  ///< Adds Retry-After.
};

/// One request, from its head until its response is sent or its tunnel is closed.
/// The Router calls `reply` or `forward` once, inside `begin` or later.
class Exchange {
 public:
  virtual ~Exchange() = default;

  // Valid until `reply` or `forward`.
  virtual std::string_view method() const = 0;
  virtual std::string_view target() const = 0;  ///< Path and query as sent, beginning with "/".
  virtual std::string_view secret() const = 0;  ///< Pinboard-Proxy-Secret, which the child never sees.

  virtual void reply(Reply reply) = 0;

  /// Relays to this loopback port, without the first `strip` bytes of the target.
  virtual void forward(std::uint16_t port, std::size_t strip) = 0;

  /// Ends it at any stage: no further byte passes either way. A client with no response yet gets 503.
  virtual void cut() = 0;

  /// True once the response has begun as a tunnel or an event stream, which has no end to wait for.
  virtual bool endless() const = 0;

  /// For the Router's own use.
  std::uint64_t tag = 0;
};

class Router {
 public:
  virtual ~Router() = default;

  virtual void begin(Exchange& exchange) = 0;

  /// Once for each `begin`, after which the Exchange must not be used. It may be called from inside
  /// `reply`, `forward` or `cut`.
  virtual void end(Exchange& exchange) = 0;
};

struct Counters {
  std::uint64_t connections_open = 0;
  std::uint64_t connections_accepted = 0;
  std::uint64_t requests = 0;
  std::uint64_t refused = 0;  ///< Malformed, oversized or silent.
};

/// Destroying it closes every connection, without a call to the Router.
class FrontDoor {
 public:
  virtual ~FrontDoor() = default;

  virtual Counters counters() const = 0;

  /// Closes the idle connections to this port: the child behind it is going or gone.
  virtual void forget(std::uint16_t port) = 0;
};

struct Timeouts {
  http::Patience client{};
  Duration connect = 30s;  ///< For room in a child's listen backlog.
  /// For an idle connection to a child. Shorter than any common server's own limit, so that the two
  /// seldom race, and because a child that serves one connection at a time waits this long for the next.
  Duration pooled = 900ms;
};

std::unique_ptr<FrontDoor> open_front_door(os::Loop& loop, Fd listener, Router& router,
                                           const Timeouts& timeouts = {});

}  // namespace pillion::proxy
