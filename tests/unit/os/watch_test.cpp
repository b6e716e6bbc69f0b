#include <doctest/doctest.h>
#include <fcntl.h>

#include <array>
#include <optional>

#include "os/loop.hpp"
#include "support/test_socket.hpp"

namespace pillion::os {
namespace {

struct WatchedPair {
  explicit WatchedPair(Loop& loop) {
    std::array<int, 2> ends{};
    REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0);
    peer.reset(ends[1]);
    watch.emplace(loop, Fd(ends[0]), [this] { count(reads); }, [this] { count(writes); });
  }

  void count(int& calls) const {
    ++calls;
    if (also) also();
  }
  void send() const { REQUIRE(::write(peer.get(), "x", 1) == 1); }

  Fd peer;
  std::optional<Watch> watch;
  std::function<void()> also;
  int reads = 0;
  int writes = 0;
};

TEST_CASE("a watch calls for as long as it is ready and wanted") {
  Loop loop;
  WatchedPair pair(loop);
  pair.watch->want_read(true);
  test::turn_a_while(loop);
  CHECK(pair.reads == 0);
  pair.send();
  CHECK(test::run_until(loop, [&] { return pair.reads > 2; }));
  CHECK(pair.writes == 0);

  pair.watch->want_read(false);
  pair.watch->want_write(true);
  pair.reads = 0;
  pair.peer.reset();
  CHECK(test::run_until(loop, [&] { return pair.writes > 2; }));
  CHECK(pair.reads == 0);
}

TEST_CASE("no action runs after it is withdrawn, even in the same turn") {
  Loop loop;
  WatchedPair first(loop);
  WatchedPair second(loop);
  std::function<void(WatchedPair&)> withdraw;
  SUBCASE("by destruction") {
    withdraw = [](WatchedPair& pair) { pair.watch.reset(); };
  }
  SUBCASE("by losing interest") {
    withdraw = [](WatchedPair& pair) {
      pair.watch->want_read(false);
      pair.watch->want_write(false);
    };
  }
  for (WatchedPair* pair : {&first, &second}) {
    pair->also = [&] {
      withdraw(first);
      withdraw(second);
    };
    pair->send();
    pair->watch->want_read(true);
    pair->watch->want_write(true);
  }
  test::turn_a_while(loop);
  CHECK(first.reads + first.writes + second.reads + second.writes == 1);
}

TEST_CASE("a watch can wait for an ending while data lies unread") {
  Loop loop;
  WatchedPair pair(loop);
  pair.watch->want_only(Watch::Ending::hang_up);
  pair.send();
  test::turn_a_while(loop);
  CHECK(pair.reads == 0);
  ::shutdown(pair.peer.get(), SHUT_WR);
  CHECK(test::run_until(loop, [&] { return pair.reads > 0; }));

  pair.watch->want_only(Watch::Ending::failure);
  pair.reads = 0;
  test::turn_a_while(loop);
  CHECK(pair.reads == 0);
  pair.peer.reset();
  CHECK(test::run_until(loop, [&] { return pair.reads > 0; }));
}

TEST_CASE("a file that cannot be polled is always ready") {
  Loop loop;
  int reads = 0;
  Watch watch(loop, Fd(::open("/dev/null", O_RDONLY | O_CLOEXEC)), [&] { ++reads; });
  watch.want_read(true);
  CHECK(test::run_until(loop, [&] { return reads > 2; }));
}

}  // namespace
}  // namespace pillion::os
