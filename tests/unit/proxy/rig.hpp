#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "proxy/front_door.hpp"
#include "support/test_socket.hpp"

namespace pillion::proxy {

using test::TestSocket;

inline const std::string get = "GET /a HTTP/1.1\r\nHost: h\r\n\r\n";
inline const std::string post = "POST /a HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\nhi";
inline const std::string ok = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
inline const std::string chunked_post = "POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
inline const std::string chunked_ok = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

/// A front door on real sockets, with the test playing the client, the Router and the child.
struct Rig : Router {
  /// No timeout strikes unless a test shortens it.
  static constexpr Timeouts patient{.client = {1h, 1h, 1h}, .connect = 1h, .pooled = 1h};

  Rig() { open(patient); }

  void open(const Timeouts& timeouts) {
    Fd listener = os::listen_tcp({"127.0.0.1", 0}).value();
    port = test::port_of(listener);
    door = std::make_unique<FrontDoor>(loop, std::move(listener), *this, timeouts);
  }

  void begin(Exchange& exchange) override {
    CHECK(live.insert(&exchange).second);
    secrets.emplace_back(exchange.secret());
    route(exchange);
  }

  void end(Exchange& exchange) override { CHECK(live.erase(&exchange) == 1); }

  TestSocket client_sending(std::string_view bytes) {
    TestSocket client(loop, port);
    client.send(bytes);
    return client;
  }

  Fd try_accept() const { return Fd(::accept4(child_listener.get(), nullptr, nullptr, SOCK_NONBLOCK)); }

  TestSocket accept() {
    Fd socket;
    REQUIRE(test::run_until(loop, [&] { return static_cast<bool>(socket = try_accept()); }));
    return {loop, std::move(socket)};
  }

  bool child_gets_no_connection() {
    test::turn_a_while(loop);
    return !try_accept();
  }

  struct Ends {
    TestSocket client;
    TestSocket child;
    std::string head;  ///< As the child got it.
  };

  Ends start(std::string_view request) {
    TestSocket client = client_sending(request);
    TestSocket child = accept();
    std::string head = child.take_head();
    return {std::move(client), std::move(child), std::move(head)};
  }

  /// After one exchange, with the child's connection in the pool.
  Ends warmed() {
    Ends ends = start(get);
    pass(ends.child, ends.client, ok);
    return ends;
  }

  /// These bytes arrive as they were sent.
  static void pass(const TestSocket& from, TestSocket& to, const std::string& bytes) {
    from.send(bytes);
    CHECK(to.take(bytes.size()) == bytes);
  }

  Exchange& only_exchange() {
    REQUIRE(test::run_until(loop, [&] { return live.size() == 1; }));
    return **live.begin();
  }

  bool all_ended() {
    return test::run_until(loop, [&] { return live.empty(); });
  }

  bool open_connections_become(std::uint64_t count) {
    return test::run_until(loop, [&] { return door->counters().connections_open == count; });
  }

  os::Loop loop;
  Fd child_listener = os::listen_tcp({"127.0.0.1", 0}).value();
  std::uint16_t child_port = test::port_of(child_listener);
  std::uint16_t port = 0;
  std::function<void(Exchange&)> route = [this](Exchange& exchange) { exchange.forward(child_port, 0); };
  std::set<Exchange*> live;
  std::vector<std::string> secrets;
  std::unique_ptr<FrontDoor> door;
};

}  // namespace pillion::proxy
