#include "http/client.hpp"

#include <utility>

#include "http/connection.hpp"
#include "os/worker.hpp"

namespace pillion::http {
namespace {

class Client final : public Transport {
 public:
  Client(os::Loop& loop, Destination destination)
      : loop_(loop), destination_(std::move(destination)), deadline_(loop, [this] { time_out(); }) {}
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() override { hang_up(); }

  void send(Request request, std::function<void(Outcome)> done) override {
    cancel();
    if (!worker_) {
      connection_ = std::make_shared<Connection>(destination_);
      worker_.emplace(loop_);
    }
    done_ = std::move(done);
    timeout_ = request.timeout;
    deadline_.after(timeout_);
    request.timeout += 1s;  // The loop keeps the deadline; this is only a backstop for the thread.
    worker_->ask(
        [connection = connection_, request = std::move(request)] { return connection->exchange(request); },
        [this](Outcome outcome) { finish(std::move(outcome)); });
  }

  void cancel() override {
    if (std::exchange(done_, nullptr)) hang_up();
    deadline_.cancel();
  }

 private:
  /// The thread is abandoned, since it may be waiting for DNS.
  Failure::Stage hang_up() {
    worker_.reset();
    return connection_ ? std::exchange(connection_, nullptr)->abort() : Failure::Stage::timeout;
  }

  void time_out() {
    const Failure::Stage stage = hang_up();
    const HostPort& server = destination_.url.server;
    std::string activity = "waiting for the reply";
    if (stage == Failure::Stage::dns) activity = "resolving " + server.host;
    if (stage == Failure::Stage::connect) activity = "connecting to " + server.text();
    finish(std::unexpected(
        Failure{stage, format("timed out after {} {}", format_duration(timeout_), activity)}));
  }

  void finish(Outcome outcome) {
    deadline_.cancel();
    std::exchange(done_, nullptr)(std::move(outcome));
  }

  os::Loop& loop_;
  Destination destination_;
  std::shared_ptr<Connection> connection_;
  std::optional<os::Worker> worker_;
  std::function<void(Outcome)> done_;
  Duration timeout_{};
  Timer deadline_;
};

}  // namespace

std::unique_ptr<Transport> make_client(os::Loop& loop, Destination destination) {
  return std::make_unique<Client>(loop, std::move(destination));
}

}  // namespace pillion::http
