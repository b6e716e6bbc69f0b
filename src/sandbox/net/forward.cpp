#include "sandbox/net/forward.hpp"

#include <boost/asio/experimental/awaitable_operators.hpp>

#include "base/text.hpp"

namespace pillion::sandbox {
namespace {

constexpr std::string_view secret_header = "Pinboard-Proxy-Secret";
constexpr std::size_t probe_answer_limit = 64U << 10U;

/// The session for a request to /{namespace}/{id}/…, or the refusal.
std::expected<const Session*, Response> route(PinboardModel& pinboard, const Request& request) {
  const auto segments = split(request.path(), '/');
  const auto id = segments.size() < 2 ? std::nullopt : percent_decode(segments[1]);
  if (!id) return refusal(404, "Pinboard serves /{namespace}/{id}/...");
  const auto host = parse_host_port(header(request.headers, "Host"), 80).value_or(HostPort{});
  return pinboard.place(format("/{}", segments[0]), *id, BootClock::now(), host.host);
}

/// After an upgrade: passes bytes on until either connection ends.
Task<> pump(Connection& from, Connection& to) {
  for (bool open = true; open;) {
    open = co_await to.write(from.unread());
    from.consume(from.unread().size());
    if (open) open = co_await from.fill();
  }
}

}  // namespace

Task<bool> Forwarder::forward(PinboardModel& pinboard, RequestReader& request) {
  using asio::experimental::awaitable_operators::operator&&;
  const auto session = route(pinboard, request.message);
  if (!session) co_return co_await respond(client_, request, session.error());

  const Registration& worker = (*session)->worker;
  const auto sent = co_await send_head(worker.advertise_url, worker.secret, request);
  if (!sent) {
    const Response failure = error_response(502, "the worker is unreachable: " + sent.error().message);
    co_return co_await respond(client_, request, failure);
  }
  client_.set_deadline(std::nullopt);
  // A worker may answer before it has the whole body, and keep the connection.
  const bool reusable = co_await (upload(request) && download(request));
  co_return reusable&& request.is_done();
}

Task<Result<>> Forwarder::send_head(Url url, std::string secret, const RequestReader& request) {
  Request outgoing = request.message;
  outgoing.target = url.target + outgoing.target;
  std::erase_if(outgoing.headers,
                [](const auto& field) { return equal_ignoring_case(field.first, secret_header); });
  outgoing.headers.emplace_back(secret_header, std::move(secret));

  if (url.server != connected_to_ || worker_.has_ended() || !worker_.unread().empty()) {
    connected_to_ = url.server;
    if (auto connected = co_await worker_.connect(url.server); !connected) co_return connected;
  }
  const std::string head = request_head(outgoing, request.version);
  if (const bool written = co_await worker_.write(head); !written) co_return fail("it closed the connection");
  co_return Result<>();
}

Task<> Forwarder::upload(RequestReader& request) {
  bool client_is_there = co_await request.relay(worker_);
  if (!client_is_there) {
    // A worker that stopped reading may still have an answer, such as a 413, on its way.
    client_is_there = !request.is_malformed() && !client_.has_ended();
  } else if (client_.unread().empty()) {
    // What comes next is the next request, the first bytes after an upgrade, or the client hanging up.
    client_is_there = co_await client_.fill();
  }
  if (client_is_there && upgraded_) {
    co_await pump(client_, worker_);
    worker_.stop_sending();
  }
  if (!client_is_there) worker_.close();
}

Task<bool> Forwarder::download(const RequestReader& request) {
  bool reusable = false;
  for (bool interim = true; interim;) {
    ResponseReader response(worker_);
    response.skip(request.message.method == "HEAD");
    if (worker_.unread().empty()) co_await worker_.fill();
    if (worker_.unread().empty()) {
      const Response failure = {502, {{"Content-Length", "0"}}};
      co_await respond(client_, request, failure);
      break;
    }
    upgraded_ = request.upgrade() && worker_.unread().starts_with("HTTP/1.1 101");
    const bool relayed = co_await response.relay(client_);
    if (relayed && upgraded_) co_await pump(worker_, client_);
    interim = relayed && !upgraded_ && response.message.status < 200;
    reusable = relayed && !upgraded_ && !interim && response.keep_alive() && request.keep_alive();
  }
  if (!reusable) {
    worker_.close();
    client_.stop_sending();
  }
  co_return reusable;
}

Task<Result<Response>> probe(const Registration& call) {
  if (call.advertise_url.tls) co_return fail("the sandbox reaches workers over plain HTTP only");
  const auto executor = co_await asio::this_coro::executor;
  Connection worker{Tcp::socket(executor)};
  worker.set_deadline(PinboardModel::probe_timeout);
  if (auto connected = co_await worker.connect(call.advertise_url.server); !connected) {
    co_return std::unexpected(connected.error());
  }
  Request request = call.probe();
  request.headers.emplace_back("Host", call.advertise_url.server.text());
  request.headers.emplace_back("Connection", "close");
  const std::string head = request_head(request);

  ResponseReader answer(worker);
  bool answered = co_await worker.write(head);
  if (answered) answered = co_await answer.read_head();
  if (answered) answered = co_await answer.read_body(probe_answer_limit);
  if (!answered) co_return fail("no HTTP answer within {}", format_duration(PinboardModel::probe_timeout));
  co_return std::move(answer.message);
}

}  // namespace pillion::sandbox
