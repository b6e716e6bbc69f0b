#include "http/client.hpp"

#include <utility>

#include "base/shortage.hpp"
#include "http/connection.hpp"
#include "http/dialer.hpp"
#include "http/forward_proxy.hpp"
#include "os/worker.hpp"

namespace pillion::http {
namespace {

/// The loop connects, so the thread waits only on a socket that the loop can shut down. The one exception is
/// a file of certificates on a hung disk, where a second thread would hang too. So the thread is never
/// replaced.
class Client final : public Transport {
 public:
  Client(os::Loop& loop, Destination destination)
      : loop_(loop),
        destination_(std::move(destination)),
        worker_(loop),
        begin_(loop, [this] { or_fail([this] { begin(); }); }),
        deadline_(loop, [this] { time_out(); }) {
    worker_.start();
  }
  ~Client() override { hang_up(); }

  void send(Request request, std::function<void(Outcome)> done) override {
    cancel();
    timeout_ = request.timeout;
    deadline_.after(timeout_);
    request_ = std::move(request);
    request_.timeout += 1s;  // The loop keeps the deadline; this is only a backstop for the thread.
    done_ = std::move(done);
    begin_.soon();
  }

  void cancel() override {
    const bool in_flight = done_ != nullptr;
    done_ = nullptr;
    if (in_flight) hang_up();
    deadline_.cancel();
  }

 private:
  using Stage = Failure::Stage;
  using Step = Connection::Step;

  /// For the steps before the request is the thread's.
  void or_fail(const auto& step) {
    try {
      step();
    } catch (const std::bad_alloc&) {
      hang_up();
      finish(failure_at(Stage::connect, {"out of memory", ENOMEM}));
    }
  }

  void begin() {
    if (job_ != Job::none) return;  // Its end leads here again.
    if (connection_ && connection_->is_reusable()) return hand_over();
    connection_.reset();
    const auto proxy =
        destination_.use_proxy ? forward_proxy_for(destination_.url, std::getenv) : std::nullopt;
    if (!proxy) return finish(failure_at(Stage::connect, proxy.error()));
    proxy_ = *proxy;
    dialer_.emplace(loop_, (proxy_ ? *proxy_ : destination_.url).server,
                    std::min(destination_.connect_timeout, timeout_),
                    [this](std::expected<Fd, Failure> socket) {
                      dialer_.reset();
                      if (!socket) return finish(std::unexpected(naming_proxy(socket.error())));
                      or_fail([&] {
                        connection_ = std::make_shared<Connection>(std::move(*socket), destination_, proxy_);
                        hand_over();
                      });
                    });
  }

  void hand_over() {
    worker_.ask(
        [connection = connection_, request = std::move(request_)] { return connection->exchange(request); },
        [this](Outcome outcome) {
          const Job ended = std::exchange(job_, Job::none);
          if (ended == Job::wanted) return finish(std::move(outcome));
          if (done_) begin_.soon();
        });
    job_ = Job::wanted;
  }

  /// How far the request had come, if it was the thread's.
  Step hang_up() {
    begin_.cancel();
    dialer_.reset();
    request_ = {};
    const Step step = connection_ ? connection_->abort() : Step::idle;
    connection_.reset();
    if (job_ != Job::wanted) return Step::idle;
    job_ = Job::aborted;
    return step;
  }

  void time_out() {
    if (dialer_) {
      Failure failure = naming_proxy(dialer_->timed_out());
      hang_up();
      return finish(std::unexpected(std::move(failure)));
    }
    const Step step = hang_up();
    if (!worker_.has_thread()) {
      return finish(failure_at(Stage::connect, {"cannot start a thread to send the request", EAGAIN}));
    }
    const auto after = [this](Stage stage, std::string_view activity) {
      finish(failure_at(stage, {format("timed out after {} {}", format_duration(timeout_), activity)}));
    };
    switch (step) {
      case Step::idle: return after(Stage::connect, "before the request could be sent");
      case Step::tunnel: return after(Stage::connect, "waiting for the proxy to open a tunnel");
      case Step::handshake: return after(Stage::connect, "in the TLS handshake");
      case Step::verification: return after(Stage::tls, "reading the certificate authorities");
      case Step::exchange: return after(Stage::timeout, "waiting for the reply");
    }
  }

  Failure naming_proxy(Failure failure) const {
    if (proxy_ && failure.shortage == 0) failure.message.insert(0, "cannot reach the proxy: ");
    return failure;
  }

  void finish(Outcome outcome) {
    deadline_.cancel();
    if (!outcome) connection_.reset();
    if (!outcome && outcome.error().shortage != 0) {
      contain([&] { say_shortage({outcome.error().message, outcome.error().shortage}); });
    }
    contain([&] { std::exchange(done_, nullptr)(std::move(outcome)); });
  }

  os::Loop& loop_;
  Destination destination_;
  std::optional<Url> proxy_;
  std::optional<Dialer> dialer_;
  std::shared_ptr<Connection> connection_;

  os::Worker worker_;
  enum class Job { none, wanted, aborted } job_ = Job::none;  ///< The thread has at most one.

  Request request_;  ///< Until it is the thread's.
  std::function<void(Outcome)> done_;
  Duration timeout_{};
  Timer begin_;
  Timer deadline_;
};

}  // namespace

std::unique_ptr<Transport> make_client(os::Loop& loop, Destination destination) {
  return std::make_unique<Client>(loop, std::move(destination));
}

}  // namespace pillion::http
