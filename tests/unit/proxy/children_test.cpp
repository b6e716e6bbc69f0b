#include <deque>

#include "rig.hpp"

namespace pillion::proxy {
namespace {

TEST_CASE_FIXTURE(Rig, "a child that refuses the connection gives 503 with Retry-After") {
  child_listener = Fd(::socket(AF_INET, SOCK_STREAM, 0));  // Holds a port, and does not listen.
  const os::Address any_port = os::resolve({"127.0.0.1", 0})->front();
  REQUIRE(::bind(child_listener.get(), any_port.get(), any_port.size) == 0);
  child_port = test::port_of(child_listener);
  TestSocket client = client_sending(post + get);
  for (int count = 0; count < 2; ++count) {
    const std::string response = client.take_through("available\n");
    CHECK(response.starts_with("HTTP/1.1 503 "));
    CHECK(response.contains("Retry-After: 1\r\n"));
  }
}

TEST_CASE_FIXTURE(Rig, "a child may listen on ::1 alone") {
  auto listener = os::listen_tcp({"::1", child_port});
  if (!listener) {
    MESSAGE("this host has no IPv6 loopback");
    return;
  }
  child_listener = std::move(*listener);
  CHECK(start(get).head == get);
  CHECK(start(get).head == get);
}

TEST_CASE_FIXTURE(Rig, "requests wait in order for room in a tiny backlog") {
  ::listen(child_listener.get(), 0);
  std::deque<TestSocket> clients;
  while (clients.size() < 8) {
    clients.push_back(client_sending(post));
    REQUIRE(test::run_until(loop, [&] { return live.size() == clients.size(); }));
  }
  for (const int leaving : {4, 1}) {
    clients.erase(clients.begin() + leaving);
    REQUIRE(test::run_until(loop, [&] { return live.size() == clients.size(); }));
  }
  while (!clients.empty()) {
    TestSocket child = accept();
    if (child.take(post.size()) != post) continue;  // Given up just as it was let in.
    child.send("HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nok");
    REQUIRE(clients.front().take(ok.size()) == ok);
    clients.pop_front();
  }
}

TEST_CASE_FIXTURE(Rig, "a request that waits for room takes a connection that falls idle") {
  ::listen(child_listener.get(), 0);
  auto [client, child, head] = start(get);
  const TestSocket filling(loop, child_port);
  const TestSocket waiting = client_sending(post);
  REQUIRE(test::run_until(loop, [&] { return live.size() == 2; }));
  pass(child, client, ok);
  CHECK(child.take(post.size()) == post);
}

TEST_CASE_FIXTURE(Rig, "a backlog that stays full gives 503") {
  open({.client = patient.client, .connect = 20ms});
  ::listen(child_listener.get(), 0);
  const TestSocket filling(loop, child_port);
  CHECK(client_sending(get).take_head().starts_with("HTTP/1.1 503 "));
}

TEST_CASE_FIXTURE(Rig, "a pooled connection that the child has closed fails no request") {
  auto [client, child, head] = warmed();
  std::string request;
  SUBCASE("closed long before") {
    child.close();
    test::turn_a_while(loop);
    client.send(request = post);
  }
  SUBCASE("closed just before a request that must not be repeated") {
    route = [&, &closing = child](Exchange& exchange) {
      closing.close();
      exchange.forward(child_port, 0);
    };
    client.send(request = post);
  }
  SUBCASE("closed on reading a request that may be repeated") {
    request = "PUT /a HTTP/1.1\r\nContent-Length: 4\r\n\r\nbody";
    pass(client, child, request.substr(0, request.size() - 2));
    pass(client, child, "dy");
    child.reset();
  }
  SUBCASE("closed with a 408") {
    pass(client, child, request = get);
    child.send("HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n\r\n");
  }
  TestSocket second = accept();
  CHECK(second.take(request.size()) == request);
  pass(second, client, ok);
}

TEST_CASE_FIXTURE(Rig, "a POST that may have arrived is never sent again") {
  auto [client, child, head] = warmed();
  pass(client, child, post);
  SUBCASE("after a close") { child.close(); }
  SUBCASE("after a reset") { child.reset(); }
  SUBCASE("after a 408") { child.send("HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n"); }
  const std::string response = client.take_head();
  CHECK((response.starts_with("HTTP/1.1 502 ") || response.starts_with("HTTP/1.1 408 ")));
  CHECK(child_gets_no_connection());
}

TEST_CASE_FIXTURE(Rig, "a request that kills each connection is tried twice, no more") {
  auto [client, child, head] = warmed();
  pass(client, child, get);
  child.close();
  accept().take_head();
  CHECK(client.take_head().starts_with("HTTP/1.1 502 "));
  CHECK(child_gets_no_connection());
}

TEST_CASE_FIXTURE(Rig, "a connection with bytes beyond its response is not used again") {
  auto [client, child, head] = start(get);
  SUBCASE("in the same write") { child.send(ok + "HTTP/1.1 200 Forged\r\n\r\n"); }
  SUBCASE("later") {
    child.send(ok);
    CHECK(all_ended());
    child.send("HTTP/1.1 200 Forged\r\n\r\n");
  }
  CHECK(child.take_rest().empty());
  CHECK(client.take_arrived() == ok);
}

TEST_CASE_FIXTURE(Rig, "forgetting a port closes its connections, the busy ones when they finish") {
  auto busy = start(get);
  auto idle = warmed();
  door->forget(child_port);
  CHECK(idle.child.take_rest().empty());
  pass(busy.child, busy.client, ok);
  CHECK(busy.child.take_rest().empty());
}

TEST_CASE_FIXTURE(Rig, "an idle connection to the child is closed after a while") {
  open({.client = patient.client, .pooled = 1ms});
  CHECK(warmed().child.take_rest().empty());
}

}  // namespace
}  // namespace pillion::proxy
