#include "supervise/calls.hpp"

#include <list>
#include <utility>

#include "http/client.hpp"
#include "os/socket.hpp"
#include "os/worker.hpp"

namespace pillion::supervise {
namespace {

class HttpCall final : public TimedCall {
 public:
  HttpCall(const CallTerms& terms, const std::string& method, const Result<Url>& url,
           const std::string& ca_file)
      : TimedCall(terms) {
    if (!url) {
      conclude(std::unexpected(url.error()));
      return;
    }
    client_ = http::make_client(loop(), {.url = *url, .connect_timeout = terms.timeout, .ca_file = ca_file});
    client_->send(
        {.method = method, .target = url->target.empty() ? "/" : url->target, .timeout = terms.timeout},
        [this, is_probe = method == "GET"](const http::Outcome& outcome) {
          if (!outcome) return conclude(fail("{}", outcome.error().message));
          // A redirect shows that the server is up, but not that it did what a hook asked.
          const bool passed = is_probe ? outcome->status < 400 : outcome->ok();
          conclude(passed ? Result<>() : fail("HTTP status {}", outcome->status));
        });
  }

 private:
  void release() override { client_.reset(); }

  std::unique_ptr<http::Transport> client_;
};

/// Tries every address of the host at once; one that accepts is enough.
class TcpCall final : public TimedCall {
 public:
  TcpCall(const CallTerms& terms, const Result<HostPort>& where) : TimedCall(terms) {
    if (!where) {
      conclude(std::unexpected(where.error()));
    } else if (where->host.empty() || where->host == "localhost") {
      // The usual case needs no thread, nor an /etc/hosts.
      for (const char* loopback : {"127.0.0.1", "::1"}) try_each(os::resolve({loopback, where->port}));
      conclude_if_all_failed();
    } else {
      resolver_.emplace(loop()).ask([where = *where] { return os::resolve(where); },
                                    [this](const Result<std::vector<os::Address>>& addresses) {
                                      try_each(addresses);
                                      conclude_if_all_failed();
                                    });
    }
  }

 private:
  void try_each(const Result<std::vector<os::Address>>& addresses) {
    if (!addresses) return remember(addresses.error());
    for (const os::Address& address : *addresses) {
      auto socket = os::connect_tcp(address);
      if (!socket) {
        remember(socket.error());
        continue;
      }
      const int fd = socket->get();
      attempts_.emplace_back(loop(), std::move(*socket), nullptr, [this, fd] { connected(fd); })
          .want_write(true);
    }
  }

  void connected(int fd) {
    const Result<> result = os::connect_result(fd);
    attempts_.remove_if([fd](const os::Watch& attempt) { return attempt.fd() == fd; });
    if (result) return conclude({});
    remember(result.error());
    conclude_if_all_failed();
  }

  void remember(const Error& error) {
    if (!error_ || error.code == ECONNREFUSED) error_ = error;
  }

  void conclude_if_all_failed() {
    if (attempts_.empty() && error_) conclude(std::unexpected(*error_));
  }

  void release() override {
    resolver_.reset();
    attempts_.clear();
  }

  std::optional<os::Worker> resolver_;
  std::list<os::Watch> attempts_;
  std::optional<Error> error_;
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
