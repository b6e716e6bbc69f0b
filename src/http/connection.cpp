#include "http/connection.hpp"

// Waiting for "100 Continue" would cost each large beat a round trip.
#define CPPHTTPLIB_EXPECT_100_THRESHOLD 0
// TLS is the socket's business.
#undef CPPHTTPLIB_OPENSSL_SUPPORT

#include <httplib.h>

#include <locale>

#include "base/shortage.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace pillion::http {
namespace {

using Stage = Failure::Stage;

/// std::regex, which cpp-httplib uses, fills a table of the locale without a lock (GCC bug 77704).
bool fill_locale_table() {
  const auto& table = std::use_facet<std::ctype<char>>(std::locale());
  for (int byte = 0; byte < 256; ++byte) table.narrow(static_cast<char>(byte), '\0');
  return true;
}

/// The socket as cpp-httplib sees it for one request. It mends the two things that the library gets wrong.
/// The library rewrites a query, so it is given the target "/", and the true one is put in here.
/// It matches a status line by recursion and takes an interim reply for the final one, so it is shown only
/// a short head that says how the body is framed.
class Wire final : public httplib::Stream {
 public:
  Wire(BlockingSocket& socket, std::string target) : socket_(socket), target_(std::move(target)) {}

  ssize_t write(const char* data, std::size_t size) override {
    std::string_view bytes(data, size);
    std::string request_head;
    if (!target_.empty()) {
      request_head = bytes;
      bytes = request_head.replace(bytes.find('/'), 1, std::exchange(target_, ""));
    }
    const Result<> written = socket_.write(bytes);
    return written ? static_cast<ssize_t>(size) : note(written.error());
  }

  ssize_t read(char* data, std::size_t size) override {
    if (error && is_shortage(error->code)) return -1;  // The server still waits for the request.
    if (!head.complete()) {
      auto read = socket_.read_head();
      if (!read) return note(read.error());
      head = std::move(*read);
      short_head_ = "HTTP/1.1 200 OK\r\n";
      if (const auto length = head.length()) short_head_ += format("Content-Length: {}\r\n", *length);
      short_head_ += head.chunked() ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n";
    }
    if (!short_head_.empty()) {
      const std::size_t count = short_head_.copy(data, size);
      short_head_.erase(0, count);
      return static_cast<ssize_t>(count);
    }
    const auto bytes = socket_.read(size);
    return bytes ? static_cast<ssize_t>(bytes->copy(data, size)) : note(bytes.error());
  }

  bool is_readable() const override { return true; }
  bool wait_readable() const override { return true; }
  bool wait_writable() const override { return true; }
  void get_remote_ip_and_port(std::string&, int&) const override {}
  void get_local_ip_and_port(std::string&, int&) const override {}
  socket_t socket() const override { return INVALID_SOCKET; }
  time_t duration() const override { return 0; }

  ReplyHead head;
  std::optional<Error> error;

 private:
  ssize_t note(const Error& cause) {
    if (!error) error = cause;
    return -1;
  }

  BlockingSocket& socket_;
  std::string target_;
  std::string short_head_;
};

/// cpp-httplib's client, on a connection that it did not open. Its own way tries one address only.
class WireClient final : public httplib::ClientImpl {
 public:
  explicit WireClient(Wire& wire) : ClientImpl(""), wire_(wire) {
    set_keep_alive(true);
    set_decompress(false);
  }

 private:
  bool create_and_connect_socket(Socket&, httplib::Error&) override { return true; }
  bool process_socket(const Socket&, std::chrono::steady_clock::time_point,
                      std::function<bool(httplib::Stream&)> use) override {
    return use(wire_);
  }

  Wire& wire_;
};

std::string proxy_credentials(const Url& proxy) {
  const std::string pair = percent_decode(proxy.userinfo).value_or(proxy.userinfo);
  return "Basic " + httplib::detail::base64_encode(proxy.userinfo.contains(':') ? pair : pair + ':');
}

std::string refusal_by(const Url& proxy, int status) {
  return format("the proxy {} refused the connection with HTTP {}{}", proxy.server.text(), status,
                status == 407 ? "; check the user and password in its URL" : "");
}

httplib::Request translate(const Request& request, const Url& url) {
  httplib::Request outgoing;
  outgoing.method = request.method;
  outgoing.path = "/";
  outgoing.headers.insert(request.headers.begin(), request.headers.end());
  outgoing.set_header("Host", url.authority());
  outgoing.set_header("User-Agent", format("pillion/{}", version()));
  if (request.body.empty()) return outgoing;

  if (!outgoing.has_header("Content-Type")) outgoing.set_header("Content-Type", "application/json");
  // Through a provider, because a body would be copied twice.
  outgoing.content_length_ = request.body.size();
  outgoing.content_provider_ = [&request](std::size_t offset, std::size_t size, httplib::DataSink& sink) {
    sink.write(&request.body[offset], size);
    return true;
  };
  return outgoing;
}

/// Growing holds the old bytes twice, so a long body grows in one stride. Untouched pages cost nothing.
void append_to_body(std::string& body, std::string_view bytes, std::size_t limit) {
  constexpr std::size_t long_body = std::size_t{1} << 20U;
  const std::size_t size = body.size() + bytes.size();
  if (size > body.capacity() && size > long_body) body.reserve(std::min(limit, default_response_limit));
  body += bytes;
}

}  // namespace

Connection::Connection(Fd socket, Destination destination, std::optional<Url> proxy)
    : socket_(std::move(socket)), destination_(std::move(destination)), proxy_(std::move(proxy)) {
  [[maybe_unused]] static const bool filled = fill_locale_table();
}

Outcome Connection::exchange(const Request& request, const Receiver& receiver) {
  // Both messages are short enough to need no memory.
  const auto cut_short = [this](const char* message, int shortage) {
    kept_alive_ = false;
    return std::unexpected(
        Failure{step_ == Step::exchange ? Stage::exchange : Stage::connect, message, shortage});
  };
  try {
    socket_.set_timeout(request.timeout);
    const bool is_first = !std::exchange(kept_alive_, false);
    step_ = Step::idle;
    if (is_first && destination_.url.tls) {
      if (const auto secured = secure(); !secured) return std::unexpected(secured.error());
    }
    return converse(request, receiver);
  } catch (const std::bad_alloc&) {
    return cut_short("out of memory", ENOMEM);
  } catch (const std::exception&) {
    return cut_short("a garbled reply", 0);
  }
}

std::expected<void, Failure> Connection::secure() {
  if (proxy_) {
    step_ = Step::tunnel;
    if (const auto open = open_tunnel(*proxy_); !open) return failure_at(Stage::connect, open.error());
  }
  const std::string& host = destination_.url.server.host;
  step_ = Step::handshake;
  const auto chain = socket_.start_tls(host);
  if (!chain) return failure_at(Stage::tls, chain.error());
  step_ = Step::verification;
  const Result<> trusted = verify_server(*chain, host, destination_.ca_file);
  if (!trusted) return failure_at(Stage::tls, trusted.error());
  return {};
}

Result<> Connection::open_tunnel(const Url& proxy) {
  std::string request = format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\nUser-Agent: pillion/{1}\r\n",
                               destination_.url.server.text(), version());
  if (!proxy.userinfo.empty()) request += format("Proxy-Authorization: {}\r\n", proxy_credentials(proxy));
  const Result<> asked = socket_.write(request + "\r\n");
  const auto head = asked ? socket_.read_head() : std::unexpected(asked.error());
  if (!head) {
    return std::unexpected(
        Error{format("the proxy {} opened no tunnel: {}", proxy.server.text(), head.error().message),
              head.error().code});
  }
  if (head->status() / 100 != 2) return fail("{}", refusal_by(proxy, head->status()));
  return {};
}

Outcome Connection::converse(const Request& request, const Receiver& receiver) {
  const Url& url = destination_.url;
  const Url* relay = proxy_ && !url.tls ? &*proxy_ : nullptr;
  Wire wire(socket_, (relay ? url.origin() : "") + (request.target.empty() ? "/" : request.target));
  httplib::Request outgoing = translate(request, url);
  if (relay && !relay->userinfo.empty())
    outgoing.set_header("Proxy-Authorization", proxy_credentials(*relay));

  Response response;
  bool too_large = false;
  outgoing.response_handler = [&](const httplib::Response&) {
    response.status = wire.head.status();
    if (receiver && response.ok()) return true;
    const std::uint64_t length = wire.head.length().value_or(0);
    too_large = length > request.response_limit;
    if (!too_large) response.body.reserve(length);
    return !too_large;
  };
  outgoing.content_receiver = [&](const char* data, std::size_t size, auto...) {
    if (receiver && response.ok()) return receiver({data, size});
    too_large = response.body.size() + size > request.response_limit;
    if (!too_large) append_to_body(response.body, {data, size}, request.response_limit);
    return !too_large;
  };
  WireClient client(wire);
  httplib::Response incoming;
  httplib::Error error = httplib::Error::Success;
  step_ = Step::exchange;
  const bool complete = client.send(outgoing, incoming, error);

  response.status = wire.head.status();
  if (relay && response.status == 407) return failure_at(Stage::connect, {refusal_by(*relay, 407)});
  if (too_large) {
    return failure_at(Stage::exchange, {format("a reply of over {} bytes", request.response_limit)});
  }
  // A server may refuse a large body and hang up before all of it is written.
  if (!complete && (error != httplib::Error::Write || response.status < 400)) {
    return failure_at(Stage::exchange, wire.error.value_or(Error{std::string(ended_early)}));
  }
  response.headers = wire.head.headers();
  kept_alive_ = complete && wire.head.keeps_alive();
  return response;
}

Connection::Step Connection::abort() {
  socket_.shut_down();  // First, so that no byte can leave after the step is read.
  return step_;
}

}  // namespace pillion::http
