#pragma once

#include <doctest/doctest.h>

#include <array>
#include <string>
#include <utility>

#include "os/socket.hpp"
#include "support/run_until.hpp"

namespace pillion::test {

inline std::uint16_t port_of(const Fd& socket) { return os::local_address(socket.get())->numeric().port; }

/// The far end of a connection, driven step by step. The loop turns while a step waits.
class TestSocket {
 public:
  TestSocket(os::Loop& loop, Fd socket) : loop_(&loop), socket_(std::move(socket)) {}
  TestSocket(os::Loop& loop, std::uint16_t port)
      : TestSocket(loop, os::connect_tcp(os::resolve({"127.0.0.1", port})->front()).value()) {}

  int fd() const { return socket_.get(); }

  /// Sends what fits, without turning the loop.
  std::size_t offer(std::string_view bytes) const {
    return std::max<ssize_t>(0, ::send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
  }

  void send(std::string_view bytes) const {
    REQUIRE(run_until(*loop_, [&] {
      bytes.remove_prefix(offer(bytes));
      return bytes.empty();
    }));
  }

  std::string take(std::size_t count) {
    await([&] { return received_.size() >= count; });
    std::string taken = received_.substr(0, count);
    received_.erase(0, count);
    return taken;
  }

  /// Up to and including `end`.
  std::string take_through(std::string_view end) {
    await([&] { return received_.contains(end); });
    return take(received_.contains(end) ? received_.find(end) + end.size() : received_.size());
  }

  std::string take_head() { return take_through("\r\n\r\n"); }

  /// All that comes before the other side closes.
  std::string take_rest() {
    await([] { return false; });
    return take_arrived();
  }

  /// What has come, without turning the loop.
  std::string take_arrived() {
    read();
    return std::exchange(received_, {});
  }

  bool ended() {
    read();
    return ended_;
  }
  bool was_reset() const { return reset_; }

  void end_output() const { ::shutdown(fd(), SHUT_WR); }
  void close() { socket_.reset(); }
  void reset() {
    const linger at_once{.l_onoff = 1, .l_linger = 0};
    ::setsockopt(fd(), SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
    close();
  }

 private:
  void read() {
    std::array<char, 65536> buffer;
    while (!ended_) {
      const ssize_t count = ::recv(fd(), buffer.data(), buffer.size(), 0);
      if (count < 0 && errno == EAGAIN) return;
      if (count > 0) received_.append(buffer.data(), count);
      ended_ = count <= 0;
      reset_ = count < 0;
    }
  }

  void await(const std::function<bool()>& enough) {
    const bool in_time = run_until(*loop_, [&] { return ended() || enough(); });
    REQUIRE_MESSAGE(in_time, "received only: ", received_.substr(0, 500));
  }

  os::Loop* loop_;
  Fd socket_;
  std::string received_;
  bool ended_ = false;
  bool reset_ = false;
};

/// Lets the loop handle all that is ready, for a test that something does not happen.
inline void turn_a_while(os::Loop& loop) {
  run_until(loop, [turns = 0]() mutable { return ++turns > 5; });
}

}  // namespace pillion::test
