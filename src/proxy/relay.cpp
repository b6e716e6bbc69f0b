#include "proxy/relay.hpp"

namespace pillion::proxy {
namespace {

constexpr std::string_view bad_chunks = "the request's chunks are malformed\n";

bool is_idempotent(std::string_view method) {
  return method == "GET" || method == "HEAD" || method == "PUT" || method == "DELETE" ||
         method == "OPTIONS" || method == "TRACE";
}

}  // namespace

Relay::Relay(Context& context, http::Peer& client)
    : context_(context),
      client_(client),
      upstream_(context, *this, [this] { on_overdue(); }),
      secret_(context.spares.take()) {}

Relay::~Relay() {
  if (stage_ == Stage::responding && ends_by_close_) client_.socket().abort();
  if (stage_ != Stage::over && router_) router_->end(*this);
}

os::Bytes Relay::on_request(const http::Head& head, os::Bytes rest, const Sender* sender) {
  method_size_ = head.method.size();
  target_size_ = head.target.size();
  secret_ = find_secret(head);
  may_upgrade_ = asks_to_upgrade(head);
  upload_ = head.chunked ? Body::in_chunks(Body::Output::chunked)
                         : Body::of_length(head.content_length.value_or(0));

  std::string& request = upstream_.request();
  append_request_head(request, head, sender);
  const auto piece = upload_.convert(rest, request);
  if (!piece) {
    stage_ = Stage::over;
    client_.refuse(400, bad_chunks);
    return {};
  }
  request.append(piece->data).append(piece->after);
  // Pinboard's own calls take nothing more, and the lease may hang on them.
  const bool is_callback = sender == nullptr && head.target.contains("/_pinned/");
  if (!is_callback && !context_.listener.make_room()) {
    stage_ = Stage::over;
    client_.answer(unavailable, upload_.done());
    return rest;
  }
  hand_to(context_.router);
  if (stage_ == Stage::routing) advance();
  return rest;
}

std::string_view Relay::method() const {
  return std::string_view(upstream_.request()).substr(0, method_size_);
}

std::string_view Relay::target() const {
  if (prefix_size_ > 0) return whole_target_;
  const std::string_view request = upstream_.request();
  return request.substr(std::min(request.size(), method_size_ + 1), target_size_);
}

void Relay::drop_from_target(std::size_t count) {
  upstream_.request().erase(method_size_ + 1, count);
  target_size_ -= count;
}

void Relay::reply(const http::LocalReply& reply) {
  if (stage_ == Stage::routing) fail(reply);
}

void Relay::forward(std::uint16_t port, std::size_t strip) {
  if (stage_ != Stage::routing) return;
  stage_ = Stage::awaiting_response;
  if (strip > 0 && prefix_size_ == 0) {
    whole_target_ = context_.spares.take();
    whole_target_ = target();
    prefix_size_ = std::min(strip, target_size_);
    std::string& request = upstream_.request();
    request.replace(method_size_ + 1, prefix_size_, whole_target_[prefix_size_] == '/' ? "" : "/");
    set_forwarded_prefix(request, target().substr(0, prefix_size_));
  }
  check(upstream_.open(port, is_idempotent(method())));
  advance();
}

void Relay::cut() {
  if (stage_ == Stage::over) return;
  if (upstream_.socket()) upstream_.socket()->abort();
  if (response_begun()) return finish(AfterResponse::abort);
  fail(unavailable);
}

void Relay::on_client_readable() {
  if (takes_upload()) {
    read_upload();
  } else if (stage_ == Stage::tunnel || client_hung_up_) {
    finish(AfterResponse::abort);
  } else if (!upload_.done() || !client_.read_ahead()) {
    on_client_hung_up();
  }
  advance();
}

/// The client has either left or only stopped sending. Only a write tells which, so the "H" that begins every
/// response is sent early.
void Relay::on_client_hung_up() {
  if (response_begun() && !download_.done()) return finish(AfterResponse::abort);
  client_hung_up_ = true;
  if (!response_begun()) client_.socket().send_ahead('H');
}

bool Relay::takes_upload() const {
  return !upload_.done() && upstream_.connected() && !upstream_.socket()->congested();
}

void Relay::read_upload() {
  os::Bytes bytes;
  switch (client_.socket().receive(context_.listener.buffer(), bytes)) {
    case Input::some: return pass_up(bytes);
    case Input::none_yet: return;
    case Input::ended:
      if (upload_.close()) return upstream_.socket()->end_output();
      // A client that is refused early may stop sending, and still wants the response.
      return finish(response_begun() && download_.done() ? AfterResponse::close : AfterResponse::abort);
    case Input::failed: return finish(AfterResponse::abort);
  }
}

void Relay::pass_up(os::Bytes bytes) {
  context_.output.clear();
  if (const auto piece = upload_.convert(bytes, context_.output)) {
    upstream_.send(context_.output, piece->data, piece->after);
    return client_.socket().keep(bytes);
  }
  if (response_begun()) return finish(AfterResponse::abort);
  client_.refuse(400, bad_chunks);
  end();
}

void Relay::advance() {
  if (stage_ != Stage::over && client_.socket().error() != 0) finish(AfterResponse::abort);
  if (response_begun() && download_.done()) finish_if_complete();
  if (stage_ != Stage::over) choose_events();
}

void Relay::finish_if_complete() {
  // A child may answer first and read afterwards.
  os::BufferedSocket* child = upstream_.socket();
  const bool child_listens = child != nullptr && child->error() == 0 && !upload_refused_;
  if (child_listens && (!upload_.done() || child->congested())) return;
  upstream_.close(keep_child_ && upload_.done());
  if (!upload_.done()) return finish(AfterResponse::linger);
  if (client_.socket().congested()) return;
  if (keep_client_) return finish(AfterResponse::next_request);
  finish(client_.request_flags().keep_alive && stage_ != Stage::tunnel ? AfterResponse::linger
                                                                       : AfterResponse::close);
}

void Relay::choose_events() {
  using Ending = os::Watch::Ending;
  os::BufferedSocket& client = client_.socket();
  const bool tunnel = stage_ == Stage::tunnel;
  const bool may_be_half_closed = tunnel || client_hung_up_;
  if (takes_upload() || (!may_be_half_closed && upload_.done() && client.kept().empty())) {
    client.watch().want_read(true);
  } else if (client.output_ended()) {
    client.watch().want_read(false);
  } else {
    client.watch().want_only(may_be_half_closed ? Ending::failure : Ending::hang_up);
  }
  if (os::BufferedSocket* child = upstream_.socket()) {
    child->watch().want_read(!client.congested() && !(tunnel && download_.done()));
  }
}

/// With `answer`, unless it is too late for one.
void Relay::fail(const http::LocalReply& answer) {
  if (response_begun()) return finish(ends_by_close_ ? AfterResponse::abort : AfterResponse::linger);
  client_.answer(answer, upload_.done());
  end();
}

void Relay::finish(AfterResponse then) {
  client_.finish(then);
  end();
}

void Relay::end() {
  stage_ = Stage::over;
  // Assignment alone would keep their memory.
  std::exchange(upload_, {});
  std::exchange(download_, {});
  upstream_.close(false);
  context_.spares.put_back(secret_);
  context_.spares.put_back(whole_target_);
  router_->end(*this);
}

}  // namespace pillion::proxy
