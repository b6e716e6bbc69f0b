#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "http/listener.hpp"

namespace pillion::http {

/// One request to a Server, to be answered now or later. It may outlive its client and its Server;
/// answers then go nowhere.
class ServerRequest {
 public:
  /// The next piece of a body: empty when there is none yet, nothing when the body is complete.
  using Source = std::function<std::optional<std::string>()>;

  ServerRequest(Peer& peer, const Head& head)
      : peer_(&peer), method_(head.method), target_(head.target), request_read_(!head.announces_body()) {}

  const std::string& method() const { return method_; }
  const std::string& target() const { return target_; }

  void respond(int status, std::string_view content_type, std::string_view body);

  /// Answers 200 with a chunked body, pulled as fast as the client takes it. The source is destroyed when
  /// the body is complete or the client leaves.
  void stream(std::string_view content_type, Source source);

  /// The source has more.
  void resume();

  /// False once the client has left.
  bool connected() const { return peer_ != nullptr; }

 private:
  friend class ServerPeer;

  void pull();
  bool chunked() const { return peer_->request_flags().http11; }
  /// What the source owns may call back as it is destroyed.
  void drop_source() { std::exchange(source_, nullptr); }

  Peer* peer_;
  std::string method_;
  std::string target_;
  Source source_;
  bool request_read_;
  bool answered_ = false;
};

/// A small server on the loop, for requests without a body: the control socket, health and metrics.
/// Silent clients cost a descriptor each, for a bounded time, and delay nobody.
class Server {
 public:
  using Handler = std::function<void(const std::shared_ptr<ServerRequest>&)>;

  /// On a Unix socket, only a peer with Pillion's own uid or root's is served.
  Server(os::Loop& loop, Fd socket, Handler handler);

 private:
  Handler handler_;
  Listener listener_;
};

}  // namespace pillion::http
