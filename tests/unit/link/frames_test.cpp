#include "link/frames.hpp"

#include <doctest/doctest.h>
#include <sys/socket.h>

#include <array>
#include <vector>

#include "support/run_until.hpp"

namespace pillion::link {
namespace {

struct StreamPair {
  StreamPair() {
    std::array<int, 2> ends{};
    REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0);
    sender.emplace(loop, Fd(ends[0]),
                   FrameStream::Events{.frame = [](auto...) { return true; }, .closed = [](const auto&) {}});
    receiver.emplace(loop, Fd(ends[1]),
                     FrameStream::Events{.frame =
                                             [this](FrameKind, std::string_view payload) {
                                               received.emplace_back(payload);
                                               return payload != "nonsense";
                                             },
                                         .closed = [this](const std::string& reason) { closed = reason; }});
  }

  os::Loop loop;
  std::optional<FrameStream> sender;
  std::optional<FrameStream> receiver;
  std::vector<std::string> received;
  std::string closed;
};

}  // namespace

TEST_CASE_FIXTURE(StreamPair, "frames of any size arrive whole and in order") {
  const std::vector<std::string> sent{"", std::string(3'000'000, 'x'), "a", std::string(131'067, 'y'), "b"};
  for (const std::string& payload : sent) sender->send(FrameKind::message, payload);
  REQUIRE(test::run_until(loop, [&] { return received.size() == sent.size(); }));
  CHECK((received == sent));
}

TEST_CASE_FIXTURE(StreamPair, "the last frames of a peer that is gone are read, even after a failed write") {
  sender->send(FrameKind::message, "last");
  sender.reset();
  receiver->send(FrameKind::message, "unheard");
  REQUIRE(test::run_until(loop, [&] { return !closed.empty(); }));
  CHECK(received == std::vector<std::string>{"last"});
}

TEST_CASE_FIXTURE(StreamPair, "nothing is delivered after a frame that makes no sense") {
  sender->send(FrameKind::message, "nonsense");
  sender->send(FrameKind::message, "more");
  REQUIRE(test::run_until(loop, [&] { return !closed.empty(); }));
  CHECK(received.size() == 1);
}

}  // namespace pillion::link
