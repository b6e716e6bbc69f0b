#include "logs/pipe.hpp"

#include <pty.h>

#include "unit/logs/rig.hpp"

namespace pillion::logs {
namespace {

/// Plays a child to a Pacer, one read at a time.
struct PacedChild {
  Duration read(Duration after, std::size_t bytes) { return pacer.after_read(now += after, bytes, 65536); }

  Duration trickle() {
    Duration pause{};
    for (int count = 0; count < 20 && pause == 0s; ++count) pause = read(10us, 100);
    return pause;
  }

  Pacer pacer;
  Instant now{1h};
};

TEST_CASE_FIXTURE(PacedChild, "neither a slow talker nor a flood is paused") {
  for (int count = 0; count < 100; ++count) CHECK(read(5ms, 100) == 0s);
  for (int count = 0; count < 100; ++count) CHECK(read(20us, 65536) == 0s);
}

TEST_CASE_FIXTURE(PacedChild, "a trickle is paused, for less time than fills the pipe, until it stops") {
  CHECK(trickle() == Pacer::longest_pause);
  CHECK(read(1ms, 49152) < 700us);
  CHECK(read(700us, 0) == 0s);
}

TEST_CASE_FIXTURE(PacedChild, "a child that waits for an answer to each line is left alone") {
  REQUIRE(trickle() > 0s);
  CHECK(read(1ms, 100) == 0s);
  CHECK(trickle() == 0s);
}

TEST_CASE("a terminal is read to its end") {
  os::Loop loop;
  int master = -1;
  int slave = -1;
  REQUIRE(::openpty(&master, &slave, nullptr, nullptr, nullptr) == 0);
  ::fcntl(master, F_SETFL, O_NONBLOCK);
  std::string text;
  bool ended = false;
  const Pipe pipe(
      loop, Fd(master), {}, [&](std::string_view bytes) { text += bytes; }, [&] { ended = true; });
  REQUIRE(write_all(Fd(slave).get(), "hello\n"));
  REQUIRE(test::run_until(loop, [&] { return ended; }));
  CHECK(text == "hello\r\n");
}

TEST_CASE("those who wait at a gate go on in turn") {
  Gate gate;
  gate.close();
  std::string order;
  Subscription flood;
  const std::function<void()> fill = [&] {
    order += 'f';
    gate.close();
    flood = gate.wait(fill);
  };
  flood = gate.wait(fill);
  const Subscription quiet = gate.wait([&] { order += 'q'; });
  gate.open();
  gate.open();
  CHECK(order == "fqf");
}

}  // namespace
}  // namespace pillion::logs
