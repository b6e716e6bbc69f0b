#pragma once

#include <string_view>

#include "http/head.hpp"
#include "http/timeout_list.hpp"
#include "os/buffered_socket.hpp"

namespace pillion::http {

class Listener;

/// A whole response that Pillion makes itself, and does not relay from a child.
struct LocalReply {
  int status = 0;
  std::string_view body{};
  std::string_view content_type = "text/plain; charset=utf-8";
  bool retry_later = false;  ///< Adds Retry-After.
};

/// What a request says about the form of its response.
struct RequestFlags {
  bool http11 = true;
  bool keep_alive = false;
  bool head_only = false;

  /// The Connection field, if one is needed, for a response after which the connection is kept or not.
  std::string_view connection_field(bool keep) const;
};

/// A client's connection between requests: it reads heads, refuses bad ones, and closes so that the last
/// response arrives. A subclass serves each request, from `on_request` until it calls `finish`.
/// It is destroyed by its Listener, and never inside a call to `finish` or `answer`.
class Peer : public TimeoutList::Member, private os::BufferedSocket::Owner {
 public:
  /// What becomes of the connection.
  enum class AfterResponse {
    next_request,
    close,   ///< The client has sent all that it will.
    linger,  ///< It may be sending still, and closing on unread bytes would destroy the response.
    abort,
  };

  Peer(Listener& listener, Fd socket);

  os::BufferedSocket& socket() { return socket_; }
  const RequestFlags& request_flags() const { return request_flags_; }

  /// Ends the request being served.
  void finish(AfterResponse then);
  /// Sends a response and finishes.
  void answer(const LocalReply& answer, bool request_read);
  /// Answers a request that could not be understood, and finishes.
  void refuse(int status, std::string_view why);

  /// For `on_client_readable` when no more of this request is due: keeps what the client sends ahead,
  /// within a bound. False if it has left.
  bool read_ahead();

 protected:
  /// `rest` came after the head. Returns the tail of it that belongs to a later request.
  virtual os::Bytes on_request(const Head& head, os::Bytes rest) = 0;

  // While a request is served.
  virtual void on_client_readable() = 0;
  virtual void on_client_drained() = 0;

 private:
  friend class Listener;
  friend class EventScope;

  enum class State { fresh, serving, between, closing, lingering, closed };

  void on_readable() override;
  void on_drained() override;
  void on_expired() override;

  void read();
  void take_request(os::Bytes bytes);
  void settle();
  void await_client();
  /// One byte does not count: it may be half of a blank line, and those must not restart the timeout.
  bool head_begun() const { return head_seen_ > 1; }

  Listener& listener_;
  os::BufferedSocket socket_;
  std::size_t head_seen_ = 0;  ///< How many of the kept bytes are known to be no whole head.
  State state_ = State::fresh;
  RequestFlags request_flags_;
  bool in_event_ = false;
  bool woken_ = false;  ///< It finished outside an EventScope, and waits for the loop to `settle` it.
};

/// Spans the handling of an event for a Peer. At its end the connection goes on to its next request
/// or is destroyed; after a `finish` outside any EventScope, that waits for the loop.
class EventScope {
 public:
  explicit EventScope(Peer& peer) : peer_(peer) { peer_.in_event_ = true; }
  EventScope(const EventScope&) = delete;
  EventScope& operator=(const EventScope&) = delete;
  ~EventScope() { peer_.settle(); }

 private:
  Peer& peer_;
};

}  // namespace pillion::http
