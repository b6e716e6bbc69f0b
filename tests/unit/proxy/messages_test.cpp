#include "rig.hpp"

namespace pillion::proxy {
namespace {

TEST_CASE_FIXTURE(Rig, "both connections are kept for the next request") {
  auto [client, child, head] = warmed();
  CHECK(head == get);
  pass(client, child, post);
  pass(child, client, ok);
  CHECK(all_ended());
  CHECK(door->counters().requests == 2);
  CHECK(door->counters().connections_accepted == 1);
}

TEST_CASE_FIXTURE(Rig, "pipelined requests go to the child one at a time, in order") {
  auto [client, child, head] = start(get + post + "\r\n" + get.substr(0, 9));
  client.send(get.substr(9));
  test::turn_a_while(loop);
  CHECK(child.take_arrived().empty());
  for (const std::string& next : {post, get}) {
    pass(child, client, ok);
    CHECK(child.take(next.size()) == next);
  }
}

TEST_CASE_FIXTURE(Rig, "messages may arrive a byte at a time") {
  const auto trickle = [&](const TestSocket& from, std::string_view bytes) {
    for (const char& byte : bytes) {
      from.send({&byte, 1});
      test::run_until(loop, [turned = false]() mutable { return std::exchange(turned, true); });
    }
  };
  TestSocket client(loop, port);
  trickle(client, "\r\n" + post);
  TestSocket child = accept();
  CHECK(child.take(post.size()) == post);
  trickle(child, "HTTP/1.1 100\r\n\r\n" + ok);
  CHECK(client.take_through("ok") == "HTTP/1.1 100 \r\n\r\n" + ok);
}

TEST_CASE_FIXTURE(Rig, "fields for one hop stop here, and all others pass") {
  const std::string hop =
      "Connection: keep-alive, X-Hop, Host, Content-Length\r\nx-hop: 1\r\nKeep-Alive: timeout=5\r\n"
      "Proxy-Connection: keep-alive\r\nUpgrade: h2c\r\n";
  const std::string kept =
      "host: Example.org:81\r\nPinboard-Attestation: a.b=\xff\r\nX-Twice: 1\r\nX-Twice: 2\r\n";
  auto [client, child, head] = start("PUT /a%2f/../b?c=d HTTP/1.1\r\n" + hop + kept +
                                     "TE: gzip, trailers\r\nContent-Length: 0, 0\r\n\r\n");
  CHECK(head == "PUT /a%2f/../b?c=d HTTP/1.1\r\n" + kept +
                    "Content-Length: 0\r\nTE: trailers\r\nConnection: TE\r\n\r\n");
  child.send("HTTP/1.1 299 Quite Fine\r\n" + hop +
             "Set-Cookie: a\r\nSet-Cookie: b\r\nContent-Length: 0\r\n\r\n");
  CHECK(client.take_head() ==
        "HTTP/1.1 299 Quite Fine\r\nSet-Cookie: a\r\nSet-Cookie: b\r\nContent-Length: 0\r\n\r\n");
}

TEST_CASE_FIXTURE(Rig, "the secret reaches the Router and never the child") {
  const std::string spellings =
      "pinboard_proxy_secret: b\r\nPINBOARD-PROXY-SECRET: right\r\n"
      "Pinboard-Proxy-Secret: c\r\nPinboard.Proxy.Secret: d\r\n";
  auto [client, child, head] =
      start("POST /a HTTP/1.1\r\n" + spellings + "Transfer-Encoding: chunked\r\n\r\n");
  CHECK(head == chunked_post);
  client.send("0\r\n" + spellings + "Content-Length: 9\r\nDigest: x\r\n\r\n");
  CHECK(child.take_head() == "0\r\nDigest: x\r\n\r\n");
  CHECK(secrets == std::vector<std::string>{"right"});
}

TEST_CASE_FIXTURE(Rig, "a stripped target still begins with a slash") {
  route = [&](Exchange& exchange) { exchange.forward(child_port, 5); };
  CHECK(start("GET /n/id/x?y HTTP/1.1\r\n\r\n").head.starts_with("GET /x?y HTTP"));
  CHECK(start("GET /n/id?y HTTP/1.1\r\n\r\n").head.starts_with("GET /?y HTTP"));
  CHECK(start("GET /n/id HTTP/1.1\r\n\r\n").head.starts_with("GET / HTTP"));
}

TEST_CASE_FIXTURE(Rig, "chunks and trailers pass both ways at once") {
  auto [client, child, head] = start(chunked_post);
  pass(child, client, chunked_ok);
  for (int round = 0; round < 3; ++round) {
    pass(client, child, "2\r\nup\r\n");
    pass(child, client, "4\r\ndown\r\n");
  }
  pass(client, child, "0\r\nA: 1\r\n\r\n");
  pass(child, client, "1\r\n.\r\n0\r\nB: 2\r\n\r\n");
  pass(client, child, get);
}

TEST_CASE_FIXTURE(Rig, "a response to HEAD, a 204 and a 304 end with their heads") {
  for (const auto& [method, response] : std::vector<std::pair<std::string, std::string>>{
           {"HEAD", "HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\n"},
           {"HEAD", chunked_ok},
           {"GET", "HTTP/1.1 304 Not Modified\r\nContent-Length: 50\r\n\r\n"},
           {"GET", "HTTP/1.1 204 No Content\r\n\r\n"}}) {
    auto [client, child, head] = start(method + " /a HTTP/1.1\r\n\r\n");
    pass(child, client, response);
    CHECK(all_ended());
    test::turn_a_while(loop);
    CHECK(client.take_arrived().empty());
    CHECK_FALSE(client.ended());
  }
}

TEST_CASE_FIXTURE(Rig, "interim responses pass, and the body follows 100 Continue") {
  auto [client, child, head] = start("PUT /a HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
  CHECK(head.contains("Expect: 100-continue"));
  pass(child, client, "HTTP/1.1 100 Continue\r\n\r\n");
  pass(client, child, "hi");
  pass(child, client, "HTTP/1.1 102 Processing\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + ok);
}

TEST_CASE_FIXTURE(
    Rig, "a refusal before the body ends closes both connections, and reaches a client that sends on") {
  auto [client, child, head] = start("PUT /a HTTP/1.1\r\nContent-Length: 99999999\r\n\r\n");
  child.send("HTTP/1.1 413 Too Large\r\nContent-Length: 2\r\n\r\nno");
  SUBCASE("from a child that waits") { CHECK(child.take_rest().empty()); }
  SUBCASE("from a child that resets") { child.reset(); }
  client.send(std::string(std::size_t{16} << 20U, 'x'));
  CHECK(client.take_rest() == "HTTP/1.1 413 Too Large\r\nContent-Length: 2\r\nConnection: close\r\n\r\nno");
  CHECK_FALSE(client.was_reset());
}

TEST_CASE_FIXTURE(Rig, "a child that accepts early still gets the whole body") {
  auto [client, child, head] = start("PUT /a HTTP/1.1\r\nContent-Length: 4\r\n\r\n");
  pass(child, client, ok);
  pass(client, child, "body");
  pass(client, child, get);
}

TEST_CASE_FIXTURE(Rig, "a body that the child ends by closing is chunked, so the client's connection lives") {
  auto [client, child, head] = start(get);
  child.send("HTTP/1.0 200 OK\r\n\r\nall");
  child.close();
  CHECK(client.take_through("0\r\n\r\n") == chunked_ok + "3\r\nall\r\n0\r\n\r\n");
  client.send(get);
  CHECK(accept().take_head() == get);
}

TEST_CASE_FIXTURE(Rig, "chunks from an HTTP/1.0 child pass, and its connection is not used again") {
  auto [client, child, head] = start(get);
  child.send("HTTP/1.0 200 OK\r\nConnection: keep-alive\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n");
  CHECK(client.take_through("0\r\n\r\n") == chunked_ok + "0\r\n\r\n");
  CHECK(child.take_rest().empty());
}

TEST_CASE_FIXTURE(Rig, "an HTTP/1.0 client gets no chunks and no interim response") {
  auto [client, child, head] = start("GET /a HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  CHECK(head == "GET /a HTTP/1.1\r\nHost: localhost\r\n\r\n");
  child.send(ok);
  CHECK(client.take_through("ok") ==
        "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: keep-alive\r\n\r\nok");
  client.send("GET /a HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  child.take_head();
  child.send("HTTP/1.1 103 Early Hints\r\n\r\n" + chunked_ok + "1\r\na\r\n1\r\nb\r\n0\r\nT: 1\r\n\r\n");
  CHECK(client.take_rest() == "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nab");
  CHECK_FALSE(client.was_reset());
}

TEST_CASE_FIXTURE(Rig, "a truncated response stays truncated") {
  for (const std::string& part : {ok.substr(0, ok.size() - 1), chunked_ok + "1\r\na\r\n"}) {
    auto [client, child, head] = start(get);
    child.send(part);
    child.close();
    CHECK(client.take_rest() == part);
  }
  SUBCASE("by a reset, for a client that reads until the close") {
    auto [client, child, head] = start("GET /a HTTP/1.0\r\n\r\n");
    child.send(chunked_ok + "1\r\na\r\n");
    client.take_through("\r\n\r\na");
    SUBCASE("when the child goes") { child.close(); }
    SUBCASE("when its chunks break") { child.send("zz\r\n"); }
    SUBCASE("when the door goes") { door.reset(); }
    CHECK(client.take_rest().empty());
    CHECK(client.was_reset());
  }
  SUBCASE("when a child that would have closed resets") {
    auto [client, child, head] = start(get);
    child.send("HTTP/1.0 200 OK\r\n\r\na");
    child.reset();
    CHECK(client.take_rest() == chunked_ok + "1\r\na\r\n");
  }
}

TEST_CASE_FIXTURE(Rig, "a broken response gives 502") {
  for (const std::string& response : std::vector<std::string>{
           "", "SSH-2.0-OpenSSH\r\n", "HTTP/1.1 200 OK\r\nContent-", "HTTP/1.1 099 Low\r\n\r\n",
           "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab", chunked_ok + "x\r\n",
           "HTTP/1.1 101 Unasked\r\nUpgrade: x\r\nConnection: upgrade\r\n\r\n",
           "HTTP/1.1 200 OK\r\nX: " + std::string(70'000, 'x') + "\r\n\r\n"}) {
    auto [client, child, head] = start(get);
    child.send(response);
    child.end_output();
    CHECK(client.take_head().starts_with("HTTP/1.1 502 "));
    CHECK(all_ended());
  }
}

}  // namespace
}  // namespace pillion::proxy
