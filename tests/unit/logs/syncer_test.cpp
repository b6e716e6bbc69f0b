#include <sys/resource.h>

#include "support/fake_disk.hpp"
#include "support/fake_scheduler.hpp"
#include "unit/logs/rig.hpp"

namespace pillion::logs {
namespace {

/// A journal on the fake clock, with one Reader that has five seconds to take a line.
struct SyncRig : Executor {
  SyncRig() {
    store->syncer.emplace(*store, *this, [this] { return patience; });
  }

  void run(std::function<void()> job, std::function<void()> done) override {
    ++syncs;
    thread.run(std::move(job), std::move(done));
  }

  /// Ten lines a second.
  void trickle(int seconds) {
    for (int count = 0; count < 10 * seconds; ++count) {
      add_lines(log, 1);
      clock.advance(100ms);
    }
  }

  test::TempDir dir;
  test::FakeScheduler clock;
  test::FakeDisk disk{clock};
  test::FakeDisk thread{clock};
  std::unique_ptr<Store> store = Store::open(clock, disk, {.journal_dir = dir.path()}).value();
  Log& log = store->log("web");
  std::unique_ptr<Reader> reader = log.open_reader();
  Duration patience = 5s;
  int syncs = 0;
};

TEST_CASE_FIXTURE(SyncRig, "lines that are taken within a beat, or that nobody waits for, cost no sync") {
  for (int beat = 0; beat < 10; ++beat) {
    trickle(4);
    reader->release(log.end());
  }
  reader->keep_only_newest(1U << 20U);
  trickle(20);
  CHECK(syncs == 0);
}

TEST_CASE_FIXTURE(SyncRig,
                  "once lines are overdue they are synced each second, and a quiet process wakes nobody") {
  trickle(5);
  CHECK(syncs == 0);
  trickle(10);
  CHECK(syncs == 10);
  clock.advance(3s);
  CHECK(syncs == 11);
  CHECK(clock.idle());

  add_lines(log, 1);
  clock.advance(1100ms);
  CHECK(syncs == 12);
  reader->release(log.end());
  trickle(4);
  CHECK(syncs == 12);
}

TEST_CASE_FIXTURE(SyncRig, "with no patience, a first line is synced within a second") {
  patience = 0s;
  add_lines(log, 1);
  clock.advance(1100ms);
  CHECK(syncs == 1);
}

TEST_CASE_FIXTURE(SyncRig, "a sync that finds no free descriptor is tried again") {
  patience = 0s;
  add_lines(log, 1);
  clock.advance(500ms);
  rlimit limit{};
  REQUIRE(::getrlimit(RLIMIT_NOFILE, &limit) == 0);
  const rlimit none{0, limit.rlim_max};
  REQUIRE(::setrlimit(RLIMIT_NOFILE, &none) == 0);
  clock.advance(2s);
  REQUIRE(::setrlimit(RLIMIT_NOFILE, &limit) == 0);
  clock.advance(1min);
  CHECK(syncs == 3);
}

TEST_CASE_FIXTURE(SyncRig, "the paths are those of the segments from a line on, and of their folder") {
  trickle(1);
  log.skip_to(20);
  trickle(1);
  const std::string folder = dir.path() + "/web";
  std::vector<std::string> paths;
  log.add_paths_from(9, paths);
  log.add_paths_from(10, paths);
  CHECK(paths == std::vector{segment_path(folder, 0), segment_path(folder, 20), folder,
                             segment_path(folder, 20), folder});
}

TEST_CASE_FIXTURE(SyncRig, "a slow sync holds up no write, and the exit waits for what is owed") {
  thread.latency = 20s;
  trickle(10);
  CHECK(syncs == 1);
  CHECK(log.written_end() == log.end());

  bool done = false;
  store->syncer->finish([&] { done = true; });
  clock.advance(30s);
  CHECK((syncs == 2 && !done));
  clock.advance(10s);
  CHECK(done);
}

}  // namespace
}  // namespace pillion::logs
