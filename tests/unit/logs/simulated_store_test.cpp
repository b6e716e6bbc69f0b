#include "support/fake_disk.hpp"
#include "support/fake_scheduler.hpp"
#include "unit/logs/rig.hpp"

namespace pillion::logs {
namespace {

/// A Store on the fake clock, with no thread.
struct SimulatedRig {
  void open(Store::Policy policy) {
    store.reset();
    store = std::move(Store::open(clock, disk, std::move(policy)).value());
  }

  void open_journal() { open({.journal_dir = dir.path(), .disk_bound = 1U << 20U}); }

  /// The lines that the reader gets from `from` up to `end`.
  Numbered read(Reader& reader, LineNumber from, LineNumber end) {
    Numbered found;
    for (int waits = 0; from < end;) {
      Excerpt excerpt = reader.read(from, 1000);
      from = excerpt.first;
      if (excerpt.records.empty()) {
        REQUIRE(++waits < 1000);
        clock.advance(disk.latency);
      }
      while (!excerpt.records.empty() && from < end) found[from++] = Record::take(excerpt.records).message;
    }
    return found;
  }

  Numbered lines(const std::string& name) {
    Log& log = store->log(name);
    return read(*log.open_reader(), 0, log.end());
  }

  test::CapturedLog said;
  test::TempDir dir;
  test::FakeScheduler clock;
  test::FakeDisk disk{clock};
  std::unique_ptr<Store> store;
};

TEST_CASE_FIXTURE(SimulatedRig, "a crash keeps the lines whose write had run") {
  open_journal();
  add_lines(store->log("web"), 10);
  clock.advance(1s);
  disk.latency = 1s;
  add_lines(store->log("web"), 10);
  clock.advance(500ms);
  std::size_t writes = 0;
  SUBCASE("before the write") { writes = 0; }
  SUBCASE("after the write") { writes = 1; }
  disk.crash(writes);
  open_journal();
  CHECK(lines("web") == numbered(0, 10 + (10 * writes)));
}

TEST_CASE_FIXTURE(SimulatedRig, "a disk is too slow after two seconds on the scheduler's clock") {
  open_journal();
  disk.latency = 1min;
  add_lines(store->log("web"), 10);
  clock.advance(2s);
  CHECK(said.count("too slow") == 0);
  clock.advance(20ms);
  CHECK(said.count("too slow") == 1);
  clock.advance(1min);
  CHECK(store->usage.memory == 0);
  CHECK(clock.idle());
}

}  // namespace
}  // namespace pillion::logs
