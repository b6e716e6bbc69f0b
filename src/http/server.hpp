#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.hpp"
#include "os/loop.hpp"

namespace pillion::http {

/// One request to a Server, to be answered now or later. It may outlive its client and its Server;
/// answers then go nowhere.
class Call {
 public:
  /// The next piece of a body: empty when there is none yet, nothing when the body is complete.
  using Source = std::function<std::optional<std::string>()>;

  virtual ~Call() = default;

  virtual const std::string& method() const = 0;
  virtual const std::string& target() const = 0;

  virtual void respond(int status, std::string_view content_type, std::string body) = 0;

  /// Answers 200 with a chunked body, pulled as fast as the client takes it. The source is destroyed when
  /// the body is complete or the client leaves.
  virtual void stream(std::string_view content_type, Source source) = 0;

  /// The source has more.
  virtual void resume() = 0;

  /// False once the client has left.
  virtual bool connected() const = 0;
};

/// A small server on the loop, for requests without a body: the control socket, health and metrics.
/// Silent clients cost a descriptor each, for a bounded time, and delay nobody.
class Server {
 public:
  using Handler = std::function<void(const std::shared_ptr<Call>&)>;

  virtual ~Server() = default;
};

/// On a Unix socket, only a peer with Pillion's own uid or root's is served.
std::unique_ptr<Server> serve(os::Loop& loop, Fd listener, Server::Handler handler);

}  // namespace pillion::http
