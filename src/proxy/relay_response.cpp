// The half of a Relay that listens to the child.

#include "proxy/relay.hpp"
#include "proxy/rewrite.hpp"

namespace pillion::proxy {

void Relay::on_readable() {
  const http::EventScope scope(client_);
  os::Bytes bytes;
  const Input input = upstream_.socket()->receive(context_.listener.buffer(), bytes);
  context_.output.clear();
  if (input == Input::ended || input == Input::failed) on_child_closed(input == Input::ended);
  if (input == Input::some) response_begun() ? pass_down(bytes) : take_heads(bytes);
  advance();
}

void Relay::on_drained() {
  const http::EventScope scope(client_);
  check(upstream_.on_drained());
  advance();
}

void Relay::on_overdue() {
  const http::EventScope scope(client_);
  check(upstream_.keep_trying());
  advance();
}

void Relay::check(Upstream::Outcome outcome) {
  switch (outcome) {
    case Upstream::Outcome::under_way: return;
    case Upstream::Outcome::refused:
      stage_ = Stage::routing;
      return router_->take_back(*this) ? void() : fail(unavailable);
    case Upstream::Outcome::unreachable: return fail(unavailable);
    case Upstream::Outcome::lost: return fail(bad_gateway);
  }
}

void Relay::on_child_closed(bool cleanly) {
  if (!response_begun()) return check(upstream_.recover());
  if (!download_.done()) {
    const auto last = cleanly ? download_.close() : std::nullopt;
    if (!last) return fail(bad_gateway);
    client_.socket().send(*last);
  }
  if (stage_ == Stage::tunnel) return client_.socket().end_output();
  upstream_.close(false);
}

void Relay::take_heads(os::Bytes bytes) {
  http::Head& head = context_.listener.head();
  for (;;) {
    const http::Parsed parsed = http::parse_response(os::as_text(bytes), std::exchange(head_seen_, 0), head);
    // Some servers say this as they close an idle connection.
    if (parsed == http::Parsed::complete && head.status == 408 && upstream_.may_repeat()) {
      return check(upstream_.recover());
    }
    upstream_.commit();
    context_.spares.put_back(secret_);
    if (parsed == http::Parsed::incomplete) break;
    if (parsed != http::Parsed::complete || head.status < 100) return fail(bad_gateway);
    bytes = bytes.subspan(head.size);
    if (head.status >= 200) return begin_response(head, bytes);
    if (head.status == 101) return may_upgrade_ ? begin_tunnel(head, bytes) : fail(bad_gateway);
    if (client_.request_flags().http11) append_response_head(context_.output, head, false, {});
  }
  head_seen_ = bytes.size();
  upstream_.socket()->keep(bytes);
  client_.socket().send(context_.output);
}

void Relay::begin_response(const http::Head& head, os::Bytes rest) {
  const http::RequestFlags& request = client_.request_flags();
  const bool bodiless = request.head_only || head.status == 204 || head.status == 304;
  const bool unmeasured = !bodiless && !head.content_length;
  const auto output = request.http11 ? Body::Output::chunked : Body::Output::plain;
  if (unmeasured) {
    download_ = head.chunked ? Body::in_chunks(output) : Body::until_close(output);
  } else if (!bodiless) {
    download_ = Body::of_length(*head.content_length);
  }
  event_stream_ = unmeasured && is_event_stream(head);
  ends_by_close_ = unmeasured && !request.http11;
  upload_refused_ = !upload_.done() && head.status >= 300;
  keep_client_ =
      request.keep_alive && !ends_by_close_ && !upload_refused_ && (upload_.done() || head.keep_alive);
  // A careless child sends the body that it announces all the same, and the next request would get it.
  keep_child_ = head.keep_alive && !upload_refused_ && !(bodiless && head.announces_body());
  append_response_head(context_.output, head, request.http11 && (unmeasured || head.chunked),
                       request.connection_field(keep_client_),
                       std::string_view(whole_target_).substr(0, prefix_size_));
  pass_down(rest);
}

void Relay::begin_tunnel(const http::Head& head, os::Bytes rest) {
  stage_ = Stage::tunnel;
  upload_ = download_ = Body::until_close(Body::Output::plain);
  append_response_head(context_.output, head, false, {});
  pass_down(rest);
  pass_up(client_.socket().kept());
}

void Relay::pass_down(os::Bytes bytes) {
  const auto piece = download_.convert(bytes, context_.output);
  if (!piece) return fail(bad_gateway);
  if (!response_begun()) stage_ = Stage::responding;
  client_.socket().send(context_.output, piece->data, piece->after);
  if (!bytes.empty()) keep_child_ = false;
  upstream_.socket()->keep({});
}

}  // namespace pillion::proxy
