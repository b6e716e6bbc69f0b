#include "http/server.hpp"

#include <sys/socket.h>

#include "base/format.hpp"

namespace pillion::http {
namespace {

bool may_be_served(const Fd& socket) {
  int domain = AF_UNIX;
  socklen_t size = sizeof(domain);
  ::getsockopt(socket.get(), SOL_SOCKET, SO_DOMAIN, &domain, &size);
  return domain != AF_UNIX || os::peer_is_same_user_or_root(socket.get());
}

}  // namespace

void ServerRequest::respond(int status, std::string_view content_type, std::string_view body) {
  if (!connected() || answered_) return;
  answered_ = true;
  peer_->answer({.status = status, .body = body, .content_type = content_type}, request_read_);
}

void ServerRequest::stream(std::string_view content_type, Source source) {
  if (!connected() || answered_) return;
  answered_ = true;
  peer_->socket().send(format("HTTP/1.1 200 OK\r\nContent-Type: {}\r\n{}Connection: close\r\n\r\n",
                              content_type, chunked() ? "Transfer-Encoding: chunked\r\n" : ""));
  if (peer_->request_flags().head_only) return peer_->finish(Peer::AfterResponse::linger);
  source_ = std::move(source);
  resume();
}

void ServerRequest::resume() {
  if (source_) peer_->socket().await_room();
}

/// One piece a turn, so that a long body delays nobody.
void ServerRequest::pull() {
  if (!source_) return;
  const auto piece = source_();
  if (!piece) {
    if (chunked()) peer_->socket().send("0\r\n\r\n");
    peer_->finish(Peer::AfterResponse::linger);
    return drop_source();
  }
  if (piece->empty()) return;
  std::string size;
  if (chunked()) append_chunk_size(size, piece->size());
  peer_->socket().send(size, *piece, chunked() ? "\r\n" : "");
  resume();
}

class ServerPeer final : public Peer {
 public:
  ServerPeer(Listener& listener, Fd socket, const Server::Handler& handler)
      : Peer(listener, std::move(socket)), handler_(handler) {}
  ~ServerPeer() override { disconnect(); }

 private:
  os::Bytes on_request(const Head& head, os::Bytes rest) override {
    disconnect();
    request_ = std::make_shared<ServerRequest>(*this, head);
    handler_(request_);
    return rest;
  }

  void on_client_readable() override {
    if (!read_ahead()) finish(AfterResponse::abort);
  }

  void on_client_drained() override {
    if (socket().error() != 0) return finish(AfterResponse::abort);
    request_->pull();
  }

  void disconnect() {
    if (!request_) return;
    request_->peer_ = nullptr;
    request_->drop_source();
  }

  const Server::Handler& handler_;
  std::shared_ptr<ServerRequest> request_;
};

Server::Server(os::Loop& loop, Fd socket, Handler handler)
    : handler_(std::move(handler)),
      listener_(loop, std::move(socket), {}, [this](Listener& listener, Fd client) {
        return may_be_served(client) ? std::make_unique<ServerPeer>(listener, std::move(client), handler_)
                                     : nullptr;
      }) {}

}  // namespace pillion::http
