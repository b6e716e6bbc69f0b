#include "http/status_request.hpp"

#include <array>
#include <map>
#include <utility>

#include "base/version.hpp"
#include "os/socket.hpp"

namespace pillion::http {
namespace {

/// How many dismissed requests may go on reading, and how much.
constexpr std::size_t most_dismissed = 128;
constexpr std::size_t most_skipped = std::size_t{4} << 20U;

}  // namespace

StatusRequest::StatusRequest(os::Loop& loop, Fd socket, Options options)
    : loop_(loop), options_(std::move(options)) {
  os::BufferedSocket& server =
      socket_.emplace(loop, std::move(socket), static_cast<os::BufferedSocket::Owner&>(*this));
  server.watch().want_read(true);
  or_fail([&] {
    if (!options_.url.tls) return send_request();
    server.send(tls_.emplace(options_.url.server.host).take_output());
    options_.on_send();
  });
}

void StatusRequest::or_fail(const std::function<void()>& step) {
  try {
    step();
  } catch (const std::bad_alloc&) {
    report(std::unexpected(Error{"out of memory", ENOMEM}));
    close();
  }
}

void StatusRequest::send_request() {
  if (!socket_) return;
  const Url& url = options_.url;
  std::string request = format(
      "{} {} HTTP/1.1\r\nHost: {}\r\nUser-Agent: pillion/{}\r\nAccept: */*\r\nConnection: close\r\n{}\r\n",
      options_.method, url.target.empty() ? "/" : url.target, url.authority(), version(),
      options_.method == "GET" ? "" : "Content-Length: 0\r\n");
  if (tls_) {
    tls_->write(request);
    request = tls_->take_output();
  }
  const std::uint64_t before = socket_->bytes_sent();
  socket_->send(request);
  sent_ = socket_->error() == 0 || socket_->bytes_sent() > before;
  if (!sent_) return on_end(false);
  options_.on_send();
}

void StatusRequest::look_again() {
  if (verification_) verification_->look_again();
  // Enough for the largest head, yet an endless body cannot hold the loop.
  for (int reads = 0; reads < 64 && options_.done; ++reads) {
    bool more = false;
    or_fail([&] { more = receive(); });
    if (!more) return;
  }
}

void StatusRequest::on_readable() {
  or_fail([this] { receive(); });
}

bool StatusRequest::receive() {
  if (!socket_) return false;
  std::array<char, std::size_t{16} << 10U> buffer;
  os::Bytes bytes;
  const os::BufferedSocket::Input input = socket_->receive(buffer, bytes);
  if (input != os::BufferedSocket::Input::some) {
    if (input != os::BufferedSocket::Input::none_yet) on_end(input == os::BufferedSocket::Input::ended);
    return false;
  }
  if (!tls_) {
    read_reply(os::as_text(bytes));
    return true;
  }
  std::string plain;
  if (const auto read = decrypt(os::as_text(bytes), plain); !read) {
    report(std::unexpected(read.error()));
    close();
    return false;
  }
  if (sent_) read_reply(plain);  // Before that, they are the words of a server that is not verified.
  if (tls_ && tls_->closed_by_server()) on_end(true);
  return true;
}

Result<> StatusRequest::decrypt(std::string_view bytes, std::string& plain) {
  if (!tls_ || !socket_) return {};
  if (auto read = tls_->read(bytes, plain); !read) return read;
  if (const std::string output = tls_->take_output(); !output.empty()) {
    socket_->send(output);
    if (!sent_) options_.on_send();
  }
  if (sent_ || verification_ || !tls_->established()) return {};
  if (os::leads_to_loopback(socket_->fd())) {
    send_request();
  } else {
    verify(tls_->chain());
  }
  return {};
}

void StatusRequest::verify(const Chain& chain) {
  const std::string& host = options_.url.server.host;
  verification_.emplace(
      loop_, format("{} {} {}", host, options_.ca_file, fingerprint(chain)),
      [chain, host, ca_file = options_.ca_file] { return verify_server(chain, host, ca_file); },
      [this](const Result<>& trusted) {
        or_fail([&] {
          if (trusted) return send_request();
          report(std::unexpected(trusted.error()));
          close();
        });
      });
}

void StatusRequest::read_reply(std::string_view bytes) {
  if (!options_.done) skipped_ += bytes.size();
  const Result<> fed = head_.feed(bytes);
  if (head_.status() != 0 && !options_.awaits_body) report(head_.status());
  if (!fed) report(std::unexpected(fed.error()));
  if (!fed || skipped_ > most_skipped) return close();
  if (!head_.complete()) return;

  if (!body_) body_.emplace(head_);
  body_->feed(bytes);
  if (!body_->complete()) return;
  report(head_.status());
  if (!tls_ || !socket_) return close();
  // The server's own farewell is still to come, and to close before it would be a reset.
  tls_->close();
  socket_->send(tls_->take_output());
}

void StatusRequest::on_end(bool orderly) {
  if (!socket_) return;
  if (orderly && head_.status() != 0 && (!body_ || body_->ends_by_close())) {
    report(head_.status());
  } else if (!orderly) {
    report(fail_errno("the connection broke", socket_->error()));
  } else {
    report(fail("{}", tls_ && !tls_->established() ? handshake_failed : ended_early));
  }
  close();
}

void StatusRequest::report(Result<int> outcome) {
  if (options_.done) std::exchange(options_.done, nullptr)(std::move(outcome));
}

void StatusRequest::close() {
  socket_.reset();
  if (dismissal_deadline_) dismissal_deadline_->soon();
}

void StatusRequest::dismiss(std::unique_ptr<StatusRequest> request, Duration limit) {
  // Never destroyed, since it would outlive the loop.
  static auto& dismissed = *new std::map<StatusRequest*, std::unique_ptr<StatusRequest>>;
  if (!request || !request->socket_ || request->options_.done || dismissed.size() >= most_dismissed) return;
  StatusRequest* key = request.get();
  request->options_.on_send = [] {};
  request->dismissal_deadline_.emplace(request->loop_, [key] { dismissed.erase(key); }).after(limit);
  dismissed.emplace(key, std::move(request));
}

}  // namespace pillion::http
