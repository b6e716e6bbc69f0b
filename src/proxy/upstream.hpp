#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "proxy/context.hpp"

namespace pillion::proxy {

/// Gets one request to a child: over a pooled connection or a new one, to either loopback address, past a
/// full listen backlog, and again when a pooled connection proves closed and that is safe.
class Upstream {
 public:
  /// `on_overdue` must call `keep_trying`.
  Upstream(Context& context, os::BufferedSocket::Owner& user, std::function<void()> on_overdue);

  /// What is known of the request before `open`.
  std::string& request() { return request_; }
  const std::string& request() const { return request_; }

  enum class Outcome {
    under_way,
    refused,  ///< Nothing listens, and no child has seen any of the request. It may be opened again.
    unreachable,
    lost,
  };

  Outcome open(std::uint16_t port, bool idempotent);
  Outcome keep_trying();
  Outcome on_drained();

  /// For when the child has closed the connection with no response.
  Outcome recover();

  /// More of the request.
  void send(std::string_view before, std::string_view data, std::string_view after);

  /// The request cannot be sent again.
  void commit();

  /// True if `recover` would send the request again.
  bool may_repeat() const;

  /// Null unless a request is under way.
  os::BufferedSocket* socket() const { return connection_ ? &connection_->socket() : nullptr; }
  bool connected() const { return connection_ && connection_->bytes_sent() > 0; }

  void close(bool reusable);

 private:
  Outcome take_or_connect();
  Outcome connect();
  Outcome send_request();
  Outcome try_other_address();
  Outcome wait_for_room();
  void stop_waiting();

  Context& context_;
  os::BufferedSocket::Owner& user_;
  std::unique_ptr<ChildConnection> connection_;
  std::string request_;  ///< All that was sent, for as long as it may have to be sent again.
  Timer overdue_;
  std::unique_ptr<BacklogQueues::Place> place_;
  Instant waiting_since_;
  Duration pause_{};
  std::uint16_t port_ = 0;
  Loopback address_ = Loopback::ipv4;
  bool tried_other_address_ = false;
  bool idempotent_ = false;
  bool may_have_arrived_ = false;
};

}  // namespace pillion::proxy
