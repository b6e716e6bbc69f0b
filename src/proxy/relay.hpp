#pragma once

#include <string>

#include "proxy/body.hpp"
#include "proxy/rewrite.hpp"
#include "proxy/upstream.hpp"

namespace pillion::proxy {

/// One exchange: the request's body goes up while the response comes down, each side read only as fast as
/// the other takes it. A tunnel is two bodies that end when their senders close.
class Relay final : public Exchange, private os::BufferedSocket::Owner {
 public:
  Relay(Context& context, http::Peer& client);
  ~Relay() override;

  // As for http::Peer.
  os::Bytes on_request(const http::Head& head, os::Bytes rest, const Sender* sender);
  void on_client_readable();
  void on_client_drained() { advance(); }

  std::string_view method() const override;
  std::string_view target() const override;
  std::string_view secret() const override { return secret_; }
  std::size_t size() const override {
    return upstream_.request().capacity() + client_.socket().kept().size();
  }
  void drop_from_target(std::size_t count) override;
  void reply(const http::LocalReply& reply) override;
  void forward(std::uint16_t port, std::size_t strip) override;
  void cut() override;
  bool endless() const override { return stage_ == Stage::tunnel || event_stream_; }

 private:
  enum class Stage : std::uint8_t { routing, awaiting_response, responding, tunnel, over };
  using AfterResponse = http::Peer::AfterResponse;
  using Input = os::BufferedSocket::Input;

  static constexpr http::LocalReply unavailable{
      .status = 503, .body = "the service is not available\n", .retry_later = true};
  static constexpr http::LocalReply bad_gateway{.status = 502,
                                                .body = "the service gave no valid response\n"};

  // The child's side.
  void on_readable() override;
  void on_drained() override;
  void on_overdue();
  void on_child_closed(bool cleanly);
  void check(Upstream::Outcome outcome);
  void take_heads(os::Bytes bytes);
  void begin_response(const http::Head& head, os::Bytes rest);
  void begin_tunnel(const http::Head& head, os::Bytes rest);
  void pass_down(os::Bytes bytes);

  // The client's side.
  void on_client_hung_up();
  void read_upload();
  void pass_up(os::Bytes bytes);
  bool takes_upload() const;

  /// Ends every event: finishes if all has passed, and else says what to wait for.
  void advance();
  void finish_if_complete();
  void choose_events();

  bool response_begun() const { return stage_ == Stage::responding || stage_ == Stage::tunnel; }
  void fail(const http::LocalReply& answer);
  void finish(AfterResponse then);
  void end();

  Context& context_;
  http::Peer& client_;
  Upstream upstream_;
  std::string secret_;
  std::string whole_target_;  ///< Once its prefix is stripped.
  std::size_t prefix_size_ = 0;
  Body upload_;
  Body download_;
  std::size_t method_size_ = 0;
  std::size_t target_size_ = 0;
  std::size_t head_seen_ = 0;
  Stage stage_ = Stage::routing;
  bool may_upgrade_ = false;
  bool event_stream_ = false;
  bool client_hung_up_ = false;
  bool keep_client_ = false;
  bool keep_child_ = false;
  bool upload_refused_ = false;  ///< The response is of a kind after which a client stops sending.
  bool ends_by_close_ = false;   ///< So the client can tell a broken response only by a reset.
};

}  // namespace pillion::proxy
