#include "supervise/calls.hpp"

#include <utility>

#include "base/shortage.hpp"
#include "http/dialer.hpp"
#include "http/status_request.hpp"

namespace pillion::supervise {
namespace {

/// A nameserver's silence is no more the child's fault than a shortage is.
Error as_error(const http::Failure& failure) {
  return {failure.message, failure.shortage == 0 && failure.dns_is_silent ? silent_dns : failure.shortage};
}

/// Passes when a connection opens.
class TcpCall : public TimedCall {
 public:
  TcpCall(const CallTerms& terms, const Result<HostPort>& where) : TimedCall(terms) {
    if (!where) {
      conclude(std::unexpected(where.error()));
      return;
    }
    const HostPort server{where->host.empty() ? "localhost" : where->host, where->port};
    dialer_.emplace(loop(), server, terms.timeout, [this](std::expected<Fd, http::Failure> socket) {
      dialer_.reset();
      if (!socket) return give_up(as_error(socket.error()));
      try {
        on_connected(std::move(*socket));
      } catch (const std::bad_alloc&) {
        give_up({"out of memory", ENOMEM});
      }
    });
  }

 protected:
  void give_up(Error error) {
    if (is_shortage(error.code)) contain([&] { say_shortage(error); });
    conclude(std::unexpected(std::move(error)));
  }

  void look_again() override {
    if (!dialer_) return;
    const bool had_begun = dialer_->has_begun();
    dialer_->look_again();
    if (!dialer_) return;
    if (!had_begun && dialer_->has_begun()) make_up_for_lateness();
    if (has_time_left()) return;
    give_up(as_error(dialer_->timed_out()));
  }

  void release() override { dialer_.reset(); }

 private:
  virtual void on_connected(Fd /*socket*/) { conclude({}); }

  std::optional<http::Dialer> dialer_;
};

/// A GET is a probe, which its status line decides. A hook is waited for to the end of its reply.
class HttpCall final : public TcpCall {
 public:
  HttpCall(const CallTerms& terms, std::string method, const Result<Url>& url, std::string ca_file)
      : TcpCall(terms, url ? Result<HostPort>(url->server) : std::unexpected(url.error())),
        method_(std::move(method)),
        url_(url.value_or(Url{})),
        ca_file_(std::move(ca_file)),
        // A server with one thread must be free again in good time for the next probe.
        linger_(std::min<Duration>(terms.timeout / 2, 1s)) {}

 private:
  bool is_probe() const { return method_ == "GET"; }

  void on_connected(Fd socket) override {
    request_ = std::make_unique<http::StatusRequest>(
        loop(), std::move(socket),
        http::StatusRequest::Options{.method = method_,
                                     .url = url_,
                                     .ca_file = ca_file_,
                                     .awaits_body = !is_probe(),
                                     .done = [this](Result<int> status) { judge(std::move(status)); },
                                     .on_send = [this] { make_up_for_lateness(); }});
  }

  void judge(Result<int> status) {
    if (!status) {
      // A hook that the child has seen must not be made again.
      if (!is_probe() && request_ && request_->is_sent()) status.error().code = 0;
      return give_up(std::move(status.error()));
    }
    // A redirect shows that the server is up, but not that it did what a hook asked.
    const bool passed = is_probe() ? *status < 400 : *status / 100 == 2;
    conclude(passed ? Result<>() : fail("HTTP status {}", *status));
  }

  void look_again() override {
    TcpCall::look_again();
    if (request_) request_->look_again();
  }

  bool was_made() const override { return !request_ || !request_->is_verifying(); }

  void release() override {
    TcpCall::release();
    contain([this] { http::StatusRequest::dismiss(std::move(request_), linger_); });
  }

  std::string method_;
  Url url_;
  std::string ca_file_;
  Duration linger_;
  std::unique_ptr<http::StatusRequest> request_;
};

}  // namespace

std::unique_ptr<Call> call_http(const CallTerms& terms, const std::string& method, const std::string& url,
                                const std::string& ca_file) {
  return std::make_unique<HttpCall>(terms, method, parse_url(url), ca_file);
}

std::unique_ptr<Call> call_tcp(const CallTerms& terms, const std::string& address) {
  return std::make_unique<TcpCall>(terms, parse_host_port(address));
}

}  // namespace pillion::supervise
