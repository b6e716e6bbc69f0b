#include "support/fake_disk.hpp"
#include "support/fake_scheduler.hpp"
#include "unit/logs/rig.hpp"

namespace pillion::logs {
namespace {

/// A journal on the fake clock, with one Reader that has five seconds to take a line.
struct SyncRig : Executor {
  SyncRig() { store->syncer.emplace(*store, *this, 5s); }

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
