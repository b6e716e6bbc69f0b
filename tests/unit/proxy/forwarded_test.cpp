#include "proxy/rewrite.hpp"
#include "rig.hpp"

namespace pillion::proxy {
namespace {

std::string fields_sent_for(const Sender& sender, const std::string& fields) {
  const std::string request = "GET / HTTP/1.1\r\n" + fields + "\r\n";
  http::Head head;
  REQUIRE(http::parse_request(request, 0, head) == http::Parsed::complete);
  std::string sent;
  append_request_head(sent, head, &sender);
  return sent.substr(16, sent.size() - 18);
}

TEST_CASE("what a client says of the sender is believed only from a private address") {
  const std::string claims =
      "X-Forwarded-For: 1.1.1.1\r\nx-forwarded-for: 2.2.2.2\r\nX-Forwarded-Proto: https\r\nX-Forwarded-Host: "
      "a\r\n"
      "X_Forwarded_For: 3.3.3.3\r\nForwarded: for=b\r\nX-Real-IP: c\r\n";
  CHECK(fields_sent_for({"203.0.113.9"}, claims) ==
        "X-Forwarded-For: 203.0.113.9\r\nX-Forwarded-Proto: http\r\n");
  CHECK(fields_sent_for({"10.0.0.1", true}, claims) ==
        "X-Forwarded-Proto: https\r\nX-Forwarded-Host: a\r\nForwarded: for=b\r\nX-Real-IP: c\r\n"
        "X-Forwarded-For: 1.1.1.1, 2.2.2.2, 10.0.0.1\r\n");
  CHECK(fields_sent_for({"::1", true}, "Connection: X-Forwarded-For, X-Forwarded-Proto\r\n") ==
        "X-Forwarded-For: ::1\r\nX-Forwarded-Proto: http\r\n");
}

TEST_CASE("the private ranges end where they should") {
  for (const char* host : {"10.9.9.9", "172.16.0.1", "172.31.255.255", "192.168.0.1", "100.64.0.1",
                           "127.0.0.1", "::1", "fd00::1", "::ffff:10.0.0.1"})
    CHECK_MESSAGE(os::address_from(host, 1).is_private(), host);
  for (const char* host : {"11.0.0.1", "172.15.0.1", "172.32.0.1", "192.169.0.1", "100.128.0.1",
                           "2001:db8::1", "::ffff:8.8.8.8"})
    CHECK_MESSAGE(!os::address_from(host, 1).is_private(), host);
}

TEST_CASE_FIXTURE(Rig, "a stripped prefix is told to the child, and put back on a Location that is a path") {
  route = [this](Exchange& exchange) { exchange.forward(child_port, 4); };
  const std::string request =
      "GET /n/a/b HTTP/1.1\r\nX_Forwarded_Prefix: /x\r\nHost: h\r\nx-forwarded-prefix: /y\r\n\r\n";
  for (const auto& [given, expected] : std::map<std::string, std::string>{{"/b/", "/n/a/b/"},
                                                                          {"/n/ab", "/n/a/n/ab"},
                                                                          {"/n/a/b", "/n/a/b"},
                                                                          {"//other/b", "//other/b"},
                                                                          {"http://h/b", "http://h/b"},
                                                                          {"b/", "b/"}}) {
    auto [client, child, head] = start(request);
    CHECK(head == "GET /b HTTP/1.1\r\nHost: h\r\nX-Forwarded-Prefix: /n/a\r\n\r\n");
    child.send("HTTP/1.1 301 Moved\r\nLocation: " + given +
               "\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
    CHECK(client.take_head().contains("\r\nLocation: " + expected + "\r\n"));
  }
}

struct TakingBackRig : Rig {
  bool take_back(Exchange& exchange) override {
    taken_back = &exchange;
    return true;
  }
  Exchange* taken_back = nullptr;
};

TEST_CASE_FIXTURE(TakingBackRig, "a request that no child has seen can be sent elsewhere, whole") {
  const std::uint16_t closed = test::port_of(os::listen_tcp({"127.0.0.1", 0}).value());
  route = [closed](Exchange& exchange) { exchange.forward(closed, 2); };
  TestSocket client =
      client_sending("POST /n/a HTTP/1.1\r\nPinboard-Proxy-Secret: s\r\nContent-Length: 2\r\n\r\nhi");
  REQUIRE(test::run_until(loop, [&] { return taken_back != nullptr; }));
  CHECK((taken_back->target() == "/n/a" && taken_back->secret() == "s"));
  taken_back->forward(child_port, 2);
  CHECK(accept().take_through("hi") ==
        "POST /a HTTP/1.1\r\nContent-Length: 2\r\nX-Forwarded-Prefix: /n\r\n\r\nhi");
}

TEST_CASE_FIXTURE(TakingBackRig, "one that its child may have died of is not") {
  auto [client, child, head] = warmed();
  pass(client, child, get);
  child_listener.reset();
  child.close();
  CHECK(client.take_head().starts_with("HTTP/1.1 503"));
  CHECK(taken_back == nullptr);
}

}  // namespace
}  // namespace pillion::proxy
