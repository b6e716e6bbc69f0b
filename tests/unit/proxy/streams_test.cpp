#include <algorithm>
#include <random>

#include "rig.hpp"

namespace pillion::proxy {
namespace {

const std::string upgrade = "GET /ws HTTP/1.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n";
const std::string switched =
    "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n";
const std::string events =
    "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";

struct StreamRig : Rig {
  Ends tunnel() {
    Ends ends = start(upgrade);
    pass(ends.child, ends.client, switched);
    return ends;
  }

  /// Sends until nothing more is taken, and returns what was sent. The kernel's buffers hold some MiB.
  std::string fill(const TestSocket& from) {
    std::string block(65'521, 0);
    std::ranges::generate(block, std::minstd_rand());
    std::string sent;
    for (std::size_t before = 1; before != sent.size();) {
      before = sent.size();
      while (const std::size_t count = from.offer(block)) {
        sent.append(block, 0, count);
      }
      REQUIRE(sent.size() < std::size_t{96} << 20U);
      test::turn_a_while(loop);
    }
    return sent;
  }

  void check_back_pressure(const TestSocket& from, TestSocket& to) {
    const std::string sent = fill(from);
    CHECK((to.take(sent.size()) == sent));
  }
};

TEST_CASE_FIXTURE(StreamRig, "each event passes as it comes, and its stream is endless") {
  auto [client, child, head] = start(get);
  CHECK_FALSE(only_exchange().endless());
  pass(child, client, events);
  CHECK(only_exchange().endless());
  pass(child, client, "9\r\ndata: 1\n\n\r\n");
  pass(child, client, "9\r\ndata: 2\n\n\r\n");
}

TEST_CASE_FIXTURE(StreamRig, "no timeout applies to a stream or to a slow child") {
  open({.client = {.head = 1h, .idle = 1ms, .closing = 1ms}, .connect = 1h, .pooled = 1ms});
  auto [client, child, head] = start(upgrade);
  test::turn_a_while(loop);
  pass(child, client, switched);
  test::turn_a_while(loop);
  pass(client, child, "still there");
}

TEST_CASE_FIXTURE(StreamRig, "a tunnel begins only with the child's 101") {
  auto [client, child, head] = start(upgrade + get);
  CHECK(head == upgrade);
  test::turn_a_while(loop);
  CHECK(child.take_arrived().empty());
  SUBCASE("accepted") {
    pass(child, client, switched + "first");
    CHECK(child.take(get.size()) == get);
    CHECK(only_exchange().endless());
    CHECK(secrets.size() == 1);
  }
  SUBCASE("declined, so what follows is a request for the Router") {
    pass(child, client, ok);
    CHECK(child.take(get.size()) == get);
    CHECK(secrets.size() == 2);
  }
}

TEST_CASE_FIXTURE(StreamRig, "either side of a tunnel may close its half first") {
  Ends ends = tunnel();
  TestSocket* first = &ends.client;
  TestSocket* second = &ends.child;
  SUBCASE("the client") {}
  SUBCASE("the child") { std::swap(first, second); }
  const std::string sent = fill(*first);
  first->end_output();
  CHECK((second->take_rest() == sent));
  pass(*second, *first, "the other half lives");
  second->end_output();
  CHECK(first->take_rest().empty());
  CHECK(all_ended());
  CHECK(open_connections_become(0));
}

TEST_CASE_FIXTURE(StreamRig, "a reset on one side of a tunnel ends the other") {
  auto [client, child, head] = tunnel();
  SUBCASE("the client, while it is not being read") {
    fill(client);
    client.reset();
  }
  SUBCASE("the child, whose last words arrive") {
    child.send("bye");
    child.reset();
    CHECK(client.take_rest() == "bye");
  }
  CHECK(all_ended());
}

TEST_CASE_FIXTURE(StreamRig, "a side that does not read slows the other, and loses nothing") {
  auto [client, child, head] = start("PUT /a HTTP/1.1\r\nContent-Length: 5000000000\r\n\r\n");
  check_back_pressure(client, child);
  pass(child, client, "HTTP/1.1 200 OK\r\nContent-Length: 5000000000\r\n\r\n");
  check_back_pressure(child, client);
}

TEST_CASE_FIXTURE(StreamRig, "a client that pipelines without end is not read without end") {
  auto [client, child, head] = start(get);
  CHECK_FALSE(fill(client).empty());
  CHECK(secrets.size() == 1);
}

TEST_CASE_FIXTURE(StreamRig, "a client that leaves ends its exchange") {
  SUBCASE("while the Router thinks") {
    route = [](Exchange&) {};
    for (const std::string& request : {get, get + get, chunked_post, post.substr(0, post.size() - 1)}) {
      TestSocket client = client_sending(request);
      only_exchange();
      client.send("x");
      client.close();
      CHECK(all_ended());
    }
  }
  SUBCASE("while the child thinks, streams or reads") {
    for (const auto& [request, response] :
         {std::pair(get, std::string()), {get, events}, {chunked_post, ""}, {chunked_post, events}}) {
      auto [client, child, head] = start(request);
      pass(child, client, response);
      client.close();
      CHECK(child.take_rest().empty());
      CHECK(all_ended());
    }
  }
  CHECK(open_connections_become(0));
}

TEST_CASE_FIXTURE(StreamRig, "a client that only closes its half still gets its responses") {
  auto [client, child, head] = start(get + post);
  client.end_output();
  CHECK(client.take(1) == "H");
  child.send(ok);
  CHECK(child.take(post.size()) == post);
  child.send(ok);
  CHECK(client.take_rest() == ok.substr(1) + ok);
}

TEST_CASE_FIXTURE(StreamRig, "the Router may decide later") {
  route = [](Exchange&) {};
  TestSocket client = client_sending(get + "PUT /b?c HTTP/1.1\r\nContent-Length: 4\r\n\r\nbo");
  only_exchange().reply({.status = 403, .body = "no"});
  CHECK(client.take_through("no").starts_with("HTTP/1.1 403 Forbidden\r\n"));
  Exchange& second = only_exchange();
  client.send("dy");
  test::turn_a_while(loop);
  CHECK(second.method() == "PUT");
  CHECK(second.target() == "/b?c");
  second.forward(child_port, 0);
  CHECK(accept().take_through("body") == "PUT /b?c HTTP/1.1\r\nContent-Length: 4\r\n\r\nbody");
}

TEST_CASE_FIXTURE(StreamRig, "the Router may decide one exchange while it begins another") {
  route = [&](Exchange&) {
    if (live.size() < 2) return;
    for (Exchange* exchange : std::set(live)) exchange->reply({200, std::string(exchange->target())});
  };
  TestSocket first = client_sending("GET /first HTTP/1.0\r\n\r\n");
  TestSocket second = client_sending("GET /second HTTP/1.0\r\n\r\n");
  CHECK(first.take_rest().ends_with("/first"));
  CHECK(second.take_rest().ends_with("/second"));
}

TEST_CASE_FIXTURE(StreamRig, "a cut before the response gives 503") {
  auto [client, child, head] = start(get);
  child.send(ok);
  only_exchange().cut();
  CHECK(live.empty());
  CHECK(client.take_head().starts_with("HTTP/1.1 503 "));
  CHECK(child.take_rest().empty());
}

TEST_CASE_FIXTURE(StreamRig, "after a cut no byte passes") {
  auto [client, child, head] = tunnel();
  client.send("up");
  child.send("down");
  only_exchange().cut();
  CHECK(live.empty());
  CHECK(client.take_rest().empty());
  CHECK(child.take_rest().empty());
  CHECK(client.was_reset());
}

TEST_CASE_FIXTURE(StreamRig, "destroying the door closes all, and ends their exchanges") {
  auto [client, child, head] = tunnel();
  door.reset();
  CHECK(client.take_rest().empty());
  CHECK(child.take_rest().empty());
  CHECK(live.empty());
}

}  // namespace
}  // namespace pillion::proxy
