#include "http/client.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>

#include <algorithm>
#include <array>

#include "os/socket.hpp"
#include "support/run_until.hpp"

namespace pillion::http {
namespace {

/// A server that answers every request with the same bytes, and a client for it.
class CannedServer {
 public:
  Outcome ask(std::string bytes, Request request = {.timeout = 20s}) {
    reply_ = std::move(bytes);
    std::optional<Outcome> outcome;
    client_->send(std::move(request), [&](Outcome result) { outcome = std::move(result); });
    REQUIRE(test::run_until(loop_, [&] { return outcome.has_value(); }, 30s));
    return *outcome;
  }

  std::size_t connections() const { return peers_.size(); }
  const std::string& heard() const { return heard_; }
  bool sees_hang_up() {
    return test::run_until(loop_, [this] { return hung_up_; });
  }

 private:
  void accept(Fd socket) {
    const std::size_t index = peers_.size();
    peers_.push_back(
        std::make_unique<os::Watch>(loop_, std::move(socket), [this, index] { answer(*peers_[index]); }));
    peers_.back()->want_read(true);
  }

  void answer(os::Watch& peer) {
    std::array<char, 4096> request;
    const ssize_t size = ::read(peer.fd(), request.data(), request.size());
    if (size > 0) {
      heard_.assign(request.data(), size);
      ::fcntl(peer.fd(), F_SETFL,
              0);  // So that a long reply is sent whole. The client reads on its own thread.
      ::send(peer.fd(), reply_.data(), reply_.size(), MSG_NOSIGNAL);
      ::fcntl(peer.fd(), F_SETFL, O_NONBLOCK);
    }
    if (size > 0 || (size < 0 && errno == EAGAIN)) return;
    hung_up_ = true;
    peer.want_read(false);
  }

  os::Loop loop_;
  std::string reply_;
  std::string heard_;
  bool hung_up_ = false;
  std::vector<std::unique_ptr<os::Watch>> peers_;
  os::Acceptor acceptor_{loop_, os::listen_tcp({"127.0.0.1", 0}).value(),
                         [this](Fd socket) { accept(std::move(socket)); }};
  std::unique_ptr<Transport> client_ = make_client(
      loop_, {.url = {.server = os::local_address(acceptor_.fd())->numeric()}, .connect_timeout = 20s});
};

}  // namespace

TEST_CASE_FIXTURE(CannedServer, "the client keeps its connection and follows no redirect") {
  for (int round = 0; round < 2; ++round) {
    const auto outcome = ask("HTTP/1.1 302 Found\r\nLocation: /there\r\nContent-Length: 2\r\n\r\nhi");
    REQUIRE(outcome);
    CHECK(outcome->status == 302);
    CHECK(outcome->body == "hi");
    CHECK(std::ranges::count(outcome->headers, Headers::value_type{"location", "/there"}) == 1);
  }
  CHECK(connections() == 1);
}

TEST_CASE_FIXTURE(CannedServer, "a reply that never ends times out, and the client hangs up and recovers") {
  CHECK(ask("HTTP/1.1 204 No Content\r\n\r\n"));
  const auto outcome = ask("HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n", {.timeout = 200ms});
  CHECK_FALSE(outcome);
  CHECK(sees_hang_up());
  CHECK(ask("HTTP/1.1 204 No Content\r\n\r\n"));
}

TEST_CASE_FIXTURE(CannedServer, "no reply crashes the client") {
  const std::string ok = "HTTP/1.1 200 OK\r\n";
  const std::string chunked = ok + "Transfer-Encoding: chunked\r\n\r\n";
  for (const std::string& reply :
       {std::string("garbage\r\n\r\n"), chunked + "-2\r\nab\r\n" + std::string(200, 'x'), chunked + "zz\r\n",
        ok + "Content-Length: 200\r\n\r\n" + std::string(200, 'x')}) {
    const auto outcome = ask(reply, {.timeout = 20s, .response_limit = 100});
    REQUIRE_FALSE(outcome);
    CHECK(outcome.error().stage == Failure::Stage::exchange);
  }
}

TEST_CASE_FIXTURE(CannedServer, "no status line overflows the stack, and a head has a limit") {
  for (const std::size_t size : {8'000U, 30'000U, 300'000U}) {
    CHECK(ask("HTTP/1.1 204 " + std::string(size, 'x') + "\r\n\r\n"));
  }
  const auto outcome = ask("HTTP/1.1 204 " + std::string(400'000, 'x') + "\r\n\r\n");
  REQUIRE_FALSE(outcome);
  CHECK(outcome.error().stage == Failure::Stage::exchange);
}

TEST_CASE_FIXTURE(CannedServer, "the target is sent as written, and the final reply counts") {
  const auto outcome = ask(
      "HTTP/1.1 103 Hints\r\nA: b\r\n\r\nHTTP/1.1 500\nTransfer-Encoding: chunked\n\n2\r\nno\r\n0\r\n\r\n",
      {.target = "/a?b=c%20d&e&e", .timeout = 20s});
  REQUIRE(outcome);
  CHECK(outcome->status == 500);
  CHECK(outcome->body == "no");
  CHECK(heard().starts_with("GET /a?b=c%20d&e&e HTTP/1.1\r\n"));
}

}  // namespace pillion::http
