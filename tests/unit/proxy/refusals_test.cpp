#include <sys/resource.h>

#include <deque>

#include "rig.hpp"

namespace pillion::proxy {
namespace {

TEST_CASE_FIXTURE(Rig, "a bad request gets 400 and reaches nobody") {
  const std::string line = "POST /a HTTP/1.1\r\n";
  const std::vector<std::string> requests{
      line + "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n" + get,
      "GET /a HTTP/1.1\n\n",
      "GET http://elsewhere/ HTTP/1.1\r\n\r\n",
      "CONNECT /a HTTP/1.1\r\n\r\n",
      "\x16\x03\x01",
      chunked_post + "-1\r\n",
  };
  for (const std::string& request : requests) {
    const std::string response = client_sending(request).take_rest();
    CHECK(response.starts_with("HTTP/1.1 400 "));
    CHECK(response.rfind("HTTP/1.1") == 0);
  }
  CHECK(door->counters().refused == requests.size());
  CHECK(secrets.empty());
  CHECK(child_gets_no_connection());
}

TEST_CASE_FIXTURE(Rig, "a bad chunk later on gives 400, and the child sees no end of the body") {
  auto [client, child, head] = start(chunked_post);
  pass(client, child, "1\r\na\r\n");
  client.send("0\n\n");
  CHECK(client.take_rest().starts_with("HTTP/1.1 400 "));
  CHECK(child.take_rest().empty());
  CHECK(live.empty());
}

TEST_CASE_FIXTURE(Rig, "an oversized head gets 431, even if the client sends on") {
  TestSocket client = client_sending("GET /a HTTP/1.1\r\nCookie: " + std::string(std::size_t{8} << 20U, 'x'));
  CHECK(client.take_rest().starts_with("HTTP/1.1 431 "));
  CHECK_FALSE(client.was_reset());
}

TEST_CASE_FIXTURE(Rig, "a large head within the limit passes") {
  const std::string request = "GET /a HTTP/1.1\r\nCookie: " + std::string(60'000, 'x') + "\r\n\r\n";
  CHECK((start(request).head == request));
}

TEST_CASE_FIXTURE(Rig, "the Router's refusal reaches a client that sends a large body") {
  route = [](Exchange& exchange) { exchange.reply({.status = 403}); };
  const std::string body(std::size_t{8} << 20U, 'x');
  TestSocket client = client_sending("PUT /a HTTP/1.1\r\nContent-Length: 99999999\r\n\r\n" + body);
  CHECK(client.take_rest().starts_with("HTTP/1.1 403 "));
  CHECK_FALSE(client.was_reset());
}

TEST_CASE_FIXTURE(Rig, "a silent or slow client gets 408, and is closed even if it stays") {
  open({.client = {.head = 10ms, .idle = 1h, .closing = 10ms}});
  TestSocket client(loop, port);
  std::string drip;
  SUBCASE("silent") {}
  SUBCASE("sending blank lines") { drip = "\r\n"; }
  SUBCASE("sending a head without end") { drip = "G"; }
  CHECK(test::run_until(loop, [&] { return client.offer(drip), door->counters().refused == 1; }));
  CHECK(client.take_head().starts_with("HTTP/1.1 408 "));
  CHECK(open_connections_become(0));
}

TEST_CASE_FIXTURE(Rig, "an idle client is closed without a word, and later than Pinboard would close") {
  CHECK(Timeouts().client.idle > 60s);
  open({.client = {.head = 1h, .idle = 1ms, .closing = 1h}});
  CHECK(warmed().client.take_rest().empty());
  CHECK(door->counters().refused == 0);
}

TEST_CASE_FIXTURE(Rig, "only so many unfinished heads are held") {
  std::deque<TestSocket> slow;
  while (slow.size() < 260) slow.push_back(client_sending("GET /"));
  CHECK(slow.front().take_rest().starts_with("HTTP/1.1 503 "));
  CHECK(open_connections_become(256));
}

/// Lowers the limit on descriptors while it lives.
class FewDescriptors {
 public:
  explicit FewDescriptors(rlim_t count) {
    ::getrlimit(RLIMIT_NOFILE, &before_);
    const rlimit lowered{count, before_.rlim_max};
    REQUIRE(::setrlimit(RLIMIT_NOFILE, &lowered) == 0);
  }
  FewDescriptors(const FewDescriptors&) = delete;
  FewDescriptors& operator=(const FewDescriptors&) = delete;
  ~FewDescriptors() { ::setrlimit(RLIMIT_NOFILE, &before_); }

 private:
  rlimit before_{};
};

TEST_CASE_FIXTURE(Rig, "silent clients never use up the descriptors") {
  std::deque<TestSocket> silent;
  {
    const FewDescriptors few(200);
    open(patient);
  }
  while (silent.size() < 100) silent.emplace_back(loop, port);
  TestSocket client = client_sending(get);
  while (silent.size() < 130) silent.emplace_back(loop, port);
  const FewDescriptors few(200);
  pass(accept(), client, ok);
  CHECK(silent.front().take_rest().starts_with("HTTP/1.1 503 "));
  CHECK_FALSE(silent.back().ended());
}

}  // namespace
}  // namespace pillion::proxy
