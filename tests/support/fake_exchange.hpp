#pragma once

#include <functional>
#include <string>
#include <utility>

#include "proxy/exchange.hpp"

namespace pillion::test {

/// A request at the advertised port, with no socket. Once forwarded, it lasts until `finish` or a cut.
class FakeExchange final : public proxy::Exchange {
 public:
  FakeExchange(std::string target, std::string secret)
      : target_(std::move(target)), secret_(std::move(secret)) {}

  void arrive_at(proxy::Router& router) { hand_to(router); }
  /// Nothing listens on the port that it was forwarded to.
  void refuse() {
    port = 0;
    if (!router_->take_back(*this)) reply({.status = 503});
  }
  void finish() {
    if (auto* router = std::exchange(router_, nullptr)) router->end(*this);
  }
  /// Its Pillion has died.
  void orphan() { router_ = nullptr; }
  bool open() const { return router_ != nullptr; }

  std::string_view method() const override { return "GET"; }
  std::string_view target() const override { return target_; }
  std::string_view secret() const override { return secret_; }
  std::size_t size() const override { return bytes; }
  void drop_from_target(std::size_t count) override { target_.erase(0, count); }
  bool endless() const override { return is_stream && port != 0; }

  void reply(const http::LocalReply& reply) override {
    answer = {reply.status, std::string(reply.body), reply.retry_later};
    finish();
  }
  void forward(std::uint16_t to, std::size_t strip) override {
    port = to;
    stripped = strip;
    if (on_forward) on_forward();
  }
  void cut() override {
    was_cut = true;
    finish();
  }

  std::size_t bytes = 100;
  bool is_stream = false;
  std::function<void()> on_forward;

  struct {
    int status = 0;  ///< 0 unless Pillion itself answered.
    std::string body;
    bool retry_later = false;
  } answer;
  std::uint16_t port = 0;
  std::size_t stripped = 0;
  bool was_cut = false;

 private:
  std::string target_;
  std::string secret_;
};

}  // namespace pillion::test
