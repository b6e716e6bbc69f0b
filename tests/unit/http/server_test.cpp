#include "http/server.hpp"

#include <doctest/doctest.h>

#include <deque>
#include <vector>

#include "support/temp_dir.hpp"
#include "support/test_socket.hpp"

namespace pillion::http {
namespace {

using test::TestSocket;

struct ServerRig {
  ServerRig() : ServerRig(os::listen_tcp({"127.0.0.1", 0}).value()) {}
  explicit ServerRig(Fd listener) : port(test::port_of(listener)) { start(std::move(listener)); }

  void start(Fd listener) {
    server = std::make_unique<Server>(
        loop, std::move(listener), [this](const std::shared_ptr<ServerRequest>& call) {
          if (call->target() == "/later") return calls.push_back(call);
          call->respond(200, "text/plain", call->method() + ' ' + call->target());
        });
  }

  /// A client whose call is `calls.back()`.
  TestSocket waiting_client() {
    TestSocket client(loop, port);
    const auto before = calls.size();
    client.send("GET /later HTTP/1.1\r\n\r\n");
    REQUIRE(test::run_until(loop, [&] { return calls.size() > before; }));
    return client;
  }

  os::Loop loop;
  std::uint16_t port;
  std::vector<std::shared_ptr<ServerRequest>> calls;
  std::unique_ptr<Server> server;
};

TEST_CASE_FIXTURE(ServerRig, "the server answers requests in order on one connection") {
  TestSocket client = waiting_client();
  client.send("HEAD /a HTTP/1.1\r\n\r\nPOST /b?c HTTP/1.1\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
  test::turn_a_while(loop);
  calls[0]->respond(404, "application/json", "{}");
  calls[0]->respond(500, "text/plain", "a second answer goes nowhere");
  CHECK(client.take_rest() ==
        "HTTP/1.1 404 Not Found\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n{}"
        "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 7\r\n\r\n"
        "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 9\r\nConnection: close\r\n\r\nPOST "
        "/b?c");
}

TEST_CASE_FIXTURE(ServerRig, "the server never takes a body for a request") {
  TestSocket client(loop, port);
  client.send("POST /a HTTP/1.1\r\nContent-Length: 19\r\n\r\nGET /b HTTP/1.1\r\n\r\n");
  CHECK(client.take_rest().ends_with("\r\n\r\nPOST /a"));
}

TEST_CASE_FIXTURE(ServerRig, "the server listens on a Unix socket") {
  const test::TempDir dir;
  start(os::listen_unix(dir / "socket", 0600).value());
  TestSocket client(loop, os::connect_unix(dir / "socket").value());
  client.send("GET /status HTTP/1.0\r\n\r\n");
  CHECK(client.take_rest().ends_with("GET /status"));
}

TEST_CASE_FIXTURE(ServerRig, "a large answer arrives whole") {
  TestSocket client = waiting_client();
  const std::string body(std::size_t{8} << 20U, 'x');
  calls[0]->respond(200, "text/plain", body);
  client.take_head();
  CHECK((client.take(body.size()) == body));
}

TEST_CASE_FIXTURE(ServerRig, "a stream waits to be resumed, and ends with its source") {
  TestSocket client = waiting_client();
  std::deque<std::optional<std::string>> pieces{"one", "", "and sixteen more", std::nullopt};
  calls[0]->stream("text/plain", [&] {
    auto piece = pieces.front();
    pieces.pop_front();
    return piece;
  });
  CHECK(client.take_head().contains("Transfer-Encoding: chunked"));
  CHECK(client.take(8) == "3\r\none\r\n");
  test::turn_a_while(loop);
  CHECK(pieces.size() == 2);
  calls[0]->resume();
  CHECK(client.take_rest() == "10\r\nand sixteen more\r\n0\r\n\r\n");
}

TEST_CASE_FIXTURE(ServerRig,
                  "a stream is pulled no faster than it is taken, and dropped when the client leaves") {
  TestSocket client = waiting_client();
  auto pulls = std::make_shared<int>(0);
  calls[0]->stream("text/plain", [pulls] {
    ++*pulls;
    return std::string(std::size_t{1} << 20U, 'x');
  });
  for (int round = 0; round < 20; ++round) test::turn_a_while(loop);
  CHECK(*pulls < 16);
  client.close();
  CHECK(test::run_until(loop, [&] { return !calls[0]->connected(); }));
  CHECK(pulls.use_count() == 1);
}

TEST_CASE_FIXTURE(ServerRig, "a call outlives its server") {
  TestSocket client = waiting_client();
  server.reset();
  CHECK_FALSE(calls[0]->connected());
  calls[0]->respond(200, "text/plain", "late");
  calls[0]->resume();
  CHECK(client.take_rest().empty());
}

TEST_CASE_FIXTURE(ServerRig, "a hundred silent clients delay nobody") {
  std::deque<TestSocket> silent;
  while (silent.size() < 100) silent.emplace_back(loop, port);
  TestSocket client(loop, port);
  client.send("GET /livez HTTP/1.0\r\n\r\n");
  CHECK(client.take_rest().ends_with("GET /livez"));
}

}  // namespace
}  // namespace pillion::http
