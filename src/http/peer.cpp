#include "http/peer.hpp"

#include "base/format.hpp"
#include "http/listener.hpp"

namespace pillion::http {

std::string_view RequestFlags::connection_field(bool keep) const {
  if (!keep) return "Connection: close\r\n";
  return http11 ? "" : "Connection: keep-alive\r\n";
}

Peer::Peer(Listener& listener, Fd socket)
    : listener_(listener), socket_(listener.loop(), std::move(socket), *this) {}

void Peer::finish(AfterResponse then) {
  switch (then) {
    case AfterResponse::next_request: state_ = State::between; break;
    case AfterResponse::close: state_ = State::closing; break;
    case AfterResponse::linger: state_ = State::lingering; break;
    case AfterResponse::abort:
      socket_.abort();
      state_ = State::closed;
      break;
  }
  if (in_event_) return;
  woken_ = true;
  listener_.woken_.add(*this);
}

void Peer::answer(const LocalReply& answer, bool request_read) {
  const bool keep = request_read && request_flags_.keep_alive;
  const std::string head =
      format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\n{}{}\r\n", answer.status,
             reason_phrase(answer.status), answer.content_type, answer.body.size(),
             answer.retry_later ? "Retry-After: 1\r\n" : "", request_flags_.connection_field(keep));
  socket_.send(head, request_flags_.head_only ? std::string_view() : answer.body);
  finish(keep ? AfterResponse::next_request : AfterResponse::linger);
}

void Peer::refuse(int status, std::string_view why) {
  ++listener_.counters_.refused;
  answer({.status = status, .body = why, .retry_later = status == 503}, false);
}

bool Peer::read_ahead() {
  if (!socket_.kept().empty()) {
    socket_.watch().want_only(os::Watch::Ending::hang_up);
    return !socket_.hung_up();
  }
  os::Bytes bytes;
  const auto input = socket_.receive(listener_.head_buffer(), bytes);
  socket_.keep(bytes);
  return input == os::BufferedSocket::Input::some || input == os::BufferedSocket::Input::none_yet;
}

void Peer::on_readable() {
  const EventScope scope(*this);
  if (state_ == State::serving) return on_client_readable();
  if (!woken_) read();
}

void Peer::on_drained() {
  const EventScope scope(*this);
  if (state_ == State::serving) on_client_drained();
}

void Peer::on_expired() {
  const EventScope scope(*this);
  if (woken_) return;
  const bool awaits_head = state_ == State::fresh || (state_ == State::between && head_begun());
  if (!awaits_head) {
    state_ = State::closed;
    return;
  }
  // The request may have come in time while the loop was busy, so look once more.
  const auto requests = listener_.counters_.requests;
  read();
  const bool still_waits = state_ == State::fresh || state_ == State::between;
  if (still_waits && requests == listener_.counters_.requests) refuse(408, "no request came in time\n");
}

void Peer::read() {
  const bool discard = state_ == State::lingering;
  os::Bytes bytes;
  switch (socket_.receive(discard ? listener_.buffer() : listener_.head_buffer(), bytes)) {
    case os::BufferedSocket::Input::some:
      if (!discard) take_request(bytes);
      break;
    case os::BufferedSocket::Input::none_yet: break;
    case os::BufferedSocket::Input::ended:
      socket_.keep({});
      state_ = State::closing;
      break;
    case os::BufferedSocket::Input::failed: state_ = State::closed; break;
  }
}

void Peer::take_request(os::Bytes bytes) {
  // Some clients send a blank line after a body.
  for (; os::as_text(bytes).starts_with("\r\n"); head_seen_ = 0) bytes = bytes.subspan(2);
  Head& head = listener_.head();
  const Parsed parsed =
      os::as_text(bytes) == "\r" ? Parsed::incomplete : parse_request(os::as_text(bytes), head_seen_, head);
  head_seen_ = 0;
  request_flags_ = {};
  switch (parsed) {
    case Parsed::incomplete: head_seen_ = bytes.size(); return socket_.keep(bytes);
    case Parsed::too_large: return refuse(431, "the request's head is too large\n");
    case Parsed::malformed: return refuse(400, "the request is malformed or its length is ambiguous\n");
    case Parsed::complete: break;
  }
  if (!head.target.starts_with('/') || head.method == "CONNECT") {
    return refuse(400, "the request must be for a path\n");
  }
  leave();
  ++listener_.counters_.requests;
  state_ = State::serving;
  request_flags_ = {.http11 = head.http11, .keep_alive = head.keep_alive, .head_only = head.method == "HEAD"};
  socket_.watch().want_read(true);
  socket_.keep(on_request(head, bytes.subspan(head.size)));
}

void Peer::settle() {
  if (woken_) leave();
  woken_ = false;
  while (state_ == State::between && !socket_.congested() && socket_.error() == 0 &&
         socket_.kept().size() > head_seen_) {
    take_request(socket_.kept());
  }
  in_event_ = false;
  if (state_ == State::serving) return;
  if (state_ == State::closing && !socket_.kept().empty()) state_ = State::lingering;
  const bool all_done = state_ == State::closing && !socket_.congested();
  if (state_ == State::closed || all_done || socket_.error() != 0) return listener_.remove(*this);
  await_client();
}

void Peer::await_client() {
  if (state_ == State::lingering) {
    socket_.keep({});
    socket_.end_output();
  }
  // A client that does not take its responses gets no more of them.
  socket_.watch().want_read(state_ == State::lingering || !socket_.congested());
  if (state_ == State::lingering || state_ == State::closing)
    return listener_.wait_in(*this, listener_.closing_);
  if (head_begun()) return listener_.wait_in(*this, listener_.unfinished_);
  listener_.wait_in(*this, state_ == State::fresh ? listener_.silent_ : listener_.idle_);
}

}  // namespace pillion::http
