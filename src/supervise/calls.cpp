#include <fcntl.h>
#include <sys/socket.h>

#include <sys/mman.h>
#include <utility>

#include "base/file.hpp"
#include "base/shortage.hpp"
#include "config/parse.hpp"
#include "http/dialer.hpp"
#include "http/status_request.hpp"
#include "os/channel.hpp"
#include "os/signals.hpp"
#include "supervise/system_launcher.hpp"

/// The kinds of probe and hook. They run on the loop, and none goes through a proxy.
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

/// Passes when the server has taken a connection on which nothing comes, and closed it. A master such as
/// gunicorn's listens long before any worker has loaded the code, and perhaps none ever does.
class AcceptCall final : public TcpCall {
 public:
  using TcpCall::TcpCall;

 private:
  void on_connected(Fd socket) override {
    ::shutdown(socket.get(), SHUT_WR);
    watch_.emplace(loop(), std::move(socket), [this] { look_for_close(); }).want_read(true);
  }

  void look_for_close() {
    char byte = 0;
    const bool has_closed = ::recv(watch_->fd(), &byte, 1, 0) >= 0;
    if (!has_closed && (errno == EAGAIN || errno == EINTR)) return;
    conclude(has_closed ? Result<>() : fail("its port closed before it took a connection"));
    watch_.reset();
  }

  void look_again() override {
    TcpCall::look_again();
    if (watch_) look_for_close();
    if (watch_) conclude(fail("it listens, but takes no connection"));
  }

  void release() override {
    TcpCall::release();
    watch_.reset();
  }

  std::optional<os::Watch> watch_;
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

Result<> outcome_of(os::ExitStatus exit) {
  if (exit.code == 0) return {};
  return fail("{}", os::describe(exit));
}

/// Its timeout counts from when its program has loaded: the wait for that is not the child's fault.
class CommandCall final : public TimedCall {
 public:
  CommandCall(const CallTerms& terms, os::Reaper& reaper, Result<os::SpawnPlan> plan) : TimedCall(terms) {
    auto tree = plan ? os::Tree::spawn(reaper, std::move(*plan), {},
                                       {.exited = [this](os::ExitStatus exit) { conclude(outcome_of(exit)); },
                                        .loaded = [this](const Result<>&) { restart_clock(); }})
                     : std::unexpected(plan.error());
    if (tree) {
      tree_ = std::move(*tree);
      restart_clock();
    } else {
      conclude(std::unexpected(tree.error()));
    }
  }

 private:
  bool was_made() const override { return !tree_ || !tree_->is_loading(); }
  void release() override { tree_.reset(); }

  std::unique_ptr<os::Tree> tree_;
};

/// A command with a text on its stdin, whose last words explain its failure.
class InputCall final : public Call {
 public:
  InputCall(const CallTerms& terms, os::Reaper& reaper, Result<os::SpawnPlan> plan, std::string_view input) {
    const Fd text(::memfd_create("input", MFD_CLOEXEC));
    const bool is_written = text && write_all(text.get(), input) && ::lseek(text.get(), 0, SEEK_SET) == 0;
    auto pipe = is_written ? os::open_pipe() : fail_errno("cannot hold its input");
    if (plan && !pipe) plan = std::unexpected(pipe.error());
    if (plan) {
      plan->stdio = {text.get(), pipe->theirs.get(), pipe->theirs.get()};
      output_.emplace(terms.loop, std::move(pipe->ours), [this] { read_output(); }).want_read(true);
    }
    const auto explain = [this, done = terms.done](Result<> outcome) {
      if (output_) read_output();
      const std::string_view said = trim(said_);
      if (!outcome && !said.empty())
        outcome.error().message += ": " + excerpt(said.substr(said.rfind('\n') + 1));
      done(std::move(outcome));
    };
    call_.emplace(CallTerms{terms.loop, terms.timeout, explain}, reaper, std::move(plan));
  }

 private:
  void read_output() {
    std::array<char, 4096> bytes;
    const ssize_t size = ::read(output_->fd(), bytes.data(), bytes.size());
    if (size == 0) output_->want_read(false);
    if (size <= 0) return;
    said_.append(bytes.data(), size);
    said_.erase(0, said_.size() - std::min(said_.size(), bytes.size()));
  }

  std::optional<os::Watch> output_;
  std::string said_;
  std::optional<CommandCall> call_;
};

/// The instance's port, or else the process's own variable.
std::string port_of(const config::Process& spec, const Instance& instance,
                    const config::Environment& inherited) {
  for (const config::Environment* environment : {&spec.env, &inherited}) {
    if (instance.port == 0 && environment->contains("PORT")) return environment->at("PORT");
  }
  return std::to_string(instance.port);
}

}  // namespace

std::unique_ptr<Call> SystemLauncher::call(const config::Action& action, const config::Process& spec,
                                           const Instance& instance, Duration timeout,
                                           std::function<void(Result<>)> done) {
  return std::make_unique<RetriedCall>(CallTerms{loop_, timeout, std::move(done)},
                                       [this, action, &spec, instance](const CallTerms& terms) {
                                         return call_once(action, spec, instance, terms);
                                       });
}

std::unique_ptr<Call> SystemLauncher::call_once(const config::Action& action, const config::Process& spec,
                                                const Instance& instance, const CallTerms& terms) {
  const auto resolved = [&](const std::string& text) {
    return config::with_port(text, port_of(spec, instance, options_.environment));
  };
  if (const auto* http = std::get_if<config::HttpAction>(&action))
    return std::make_unique<HttpCall>(terms, http->method, parse_url(resolved(http->url)), options_.ca_file);
  if (const auto* tcp = std::get_if<config::TcpAction>(&action)) {
    const Result<HostPort> where = parse_host_port(resolved(tcp->address));
    if (tcp->awaits_close) return std::make_unique<AcceptCall>(terms, where);
    return std::make_unique<TcpCall>(terms, where);
  }

  auto plan = plan_for(std::get<config::Command>(action), spec, instance);
  if (instance.input) return std::make_unique<InputCall>(terms, reaper_, std::move(plan), *instance.input);
  if (plan && !null_) null_.reset(::open("/dev/null", O_RDWR | O_CLOEXEC));
  if (plan && !null_) plan = fail_errno("/dev/null");
  if (plan) plan->stdio.fill(null_.get());
  return std::make_unique<CommandCall>(terms, reaper_, std::move(plan));
}

}  // namespace pillion::supervise
