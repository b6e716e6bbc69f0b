#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/scheduler.hpp"
#include "base/text.hpp"
#include "http/transport.hpp"
#include "sandbox/model/core.hpp"

namespace pillion::test {

inline bool is_beat(const http::Request& request) { return request.target.ends_with("/heartbeat"); }

/// What becomes of one request. Core does nothing for a client that has hung up.
struct Fate {
  Duration there = 1ms;
  Duration back = 1ms;
  bool arrives = true;
  std::optional<http::Outcome> instead{};  ///< In place of Core's answer.

  static Fate refused() {
    const http::Failure failure{http::Failure::Stage::connect, "connection refused"};
    return {.arrives = false, .instead = std::unexpected(failure)};
  }
  static Fate answer(int status, std::string body = "") {
    return {.arrives = false, .instead = http::Response{.status = status, .body = std::move(body)}};
  }
  static Fate request_lost() { return {.there = 1h}; }
  static Fate reply_lost() { return {.back = 1h}; }
};

/// The sandbox's model of Core, and the way there.
class FakeNetwork {
 public:
  explicit FakeNetwork(Scheduler& scheduler) : scheduler_(scheduler) {}

  sandbox::CoreModel core;
  /// Called as each request is sent.
  std::function<Fate(const http::Request&)> fate = [](const http::Request&) { return Fate{}; };
  /// Called just before and just after Core handles one.
  std::function<void(const http::Request&)> arriving = [](const http::Request&) {};
  std::function<void(const http::Request&)> handled = [](const http::Request&) {};
  int beats_in_flight = 0;  ///< Not counting the one that `fate` is asked about.

  std::unique_ptr<http::Transport> connect() { return std::make_unique<Connection>(*this); }

 private:
  class Connection final : public http::Transport {
   public:
    explicit Connection(FakeNetwork& network)
        : network_(network),
          arrive_(network.scheduler_, [this] { arrive(); }),
          answer_(network.scheduler_, [this] { finish(std::move(outcome_)); }),
          expire_(network.scheduler_, [this] {
            finish(std::unexpected(http::Failure{http::Failure::Stage::timeout, "timed out"}));
          }) {}
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection() override { cancel(); }

    void send(http::Request request, std::function<void(http::Outcome)> done) override {
      fate_ = network_.fate(request);
      cancel();
      request_ = std::move(request);
      done_ = std::move(done);
      network_.beats_in_flight += is_beat(request_) ? 1 : 0;
      expire_.after(request_.timeout);
      arrive_.after(fate_.there);
    }

    void cancel() override {
      network_.beats_in_flight -= done_ && is_beat(request_) ? 1 : 0;
      done_ = {};
      for (Timer* timer : {&arrive_, &answer_, &expire_}) timer->cancel();
    }

   private:
    void arrive() {
      if (fate_.arrives) {
        network_.arriving(request_);
        auto [status, headers, body] =
            network_.core.handle({request_.method, request_.target, request_.headers, request_.body},
                                 network_.scheduler_.wall_time());
        network_.handled(request_);
        for (auto& [name, value] : headers) name = lower_case(name);
        outcome_ = http::Response{status, std::move(headers), std::move(body)};
      }
      if (fate_.instead) outcome_ = *fate_.instead;
      answer_.after(fate_.back);
    }

    void finish(http::Outcome outcome) {
      const auto done = done_;
      cancel();
      done(std::move(outcome));
    }

    FakeNetwork& network_;
    http::Request request_;
    std::function<void(http::Outcome)> done_;
    Fate fate_;
    http::Outcome outcome_;
    Timer arrive_;
    Timer answer_;
    Timer expire_;
  };

  Scheduler& scheduler_;
};

}  // namespace pillion::test
