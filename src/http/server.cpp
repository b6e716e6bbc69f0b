#include "http/server.hpp"

#include <sys/socket.h>

#include "base/format.hpp"
#include "http/listener.hpp"

namespace pillion::http {
namespace {

class ServerCall final : public Call {
 public:
  ServerCall(Peer& peer, const Head& head)
      : peer_(&peer), method_(head.method), target_(head.target), request_read_(!head.announces_body()) {}

  const std::string& method() const override { return method_; }
  const std::string& target() const override { return target_; }
  bool connected() const override { return peer_ != nullptr; }

  void respond(int status, std::string_view content_type, std::string body) override {
    if (!connected() || std::exchange(answered_, true)) return;
    peer_->answer({.status = status, .body = body, .content_type = content_type}, request_read_);
  }

  void stream(std::string_view content_type, Source source) override {
    if (!connected() || std::exchange(answered_, true)) return;
    peer_->channel().send(format("HTTP/1.1 200 OK\r\nContent-Type: {}\r\n{}Connection: close\r\n\r\n",
                                 content_type, chunked() ? "Transfer-Encoding: chunked\r\n" : ""));
    if (peer_->asked().head_only) return peer_->finish(Peer::Then::linger);
    source_ = std::move(source);
    resume();
  }

  void resume() override {
    if (source_) peer_->channel().await_room();
  }

  /// One piece a turn, so that a long body delays nobody.
  void pull() {
    if (!source_) return;
    const auto piece = source_();
    if (!piece) {
      if (chunked()) peer_->channel().send("0\r\n\r\n");
      peer_->finish(Peer::Then::linger);
      return drop_source();
    }
    if (piece->empty()) return;
    std::string size;
    if (chunked()) append_chunk_size(size, piece->size());
    peer_->channel().send(size, *piece, chunked() ? "\r\n" : "");
    resume();
  }

  void disconnect() {
    peer_ = nullptr;
    drop_source();
  }

 private:
  bool chunked() const { return peer_->asked().http11; }

  /// What the source owns may call back as it is destroyed.
  void drop_source() { std::exchange(source_, nullptr); }

  Peer* peer_;
  std::string method_;
  std::string target_;
  Source source_;
  bool request_read_;
  bool answered_ = false;
};

class ServerPeer final : public Peer {
 public:
  ServerPeer(Listener& listener, Fd socket, const Server::Handler& handler)
      : Peer(listener, std::move(socket)), handler_(handler) {}
  ~ServerPeer() override { disconnect(); }

 private:
  Bytes on_request(const Head& head, Bytes rest) override {
    disconnect();
    call_ = std::make_shared<ServerCall>(*this, head);
    handler_(call_);
    return rest;
  }

  void on_client_readable() override {
    if (!read_ahead()) finish(Then::abort);
  }

  void on_client_drained() override {
    if (channel().error() != 0) return finish(Then::abort);
    call_->pull();
  }

  void disconnect() {
    if (call_) call_->disconnect();
  }

  const Server::Handler& handler_;
  std::shared_ptr<ServerCall> call_;
};

bool may_be_served(const Fd& socket) {
  int domain = AF_UNIX;
  socklen_t size = sizeof(domain);
  ::getsockopt(socket.get(), SOL_SOCKET, SO_DOMAIN, &domain, &size);
  return domain != AF_UNIX || os::peer_is_same_user_or_root(socket.get());
}

class LoopServer final : public Server {
 public:
  LoopServer(os::Loop& loop, Fd socket, Handler handler)
      : handler_(std::move(handler)),
        listener_(loop, std::move(socket), {}, [this](Listener& listener, Fd client) {
          return may_be_served(client) ? std::make_unique<ServerPeer>(listener, std::move(client), handler_)
                                       : nullptr;
        }) {}

 private:
  Handler handler_;
  Listener listener_;
};

}  // namespace

std::unique_ptr<Server> serve(os::Loop& loop, Fd listener, Server::Handler handler) {
  return std::make_unique<LoopServer>(loop, std::move(listener), std::move(handler));
}

}  // namespace pillion::http
