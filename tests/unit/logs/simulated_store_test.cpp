#include <filesystem>

#include "logs/browser.hpp"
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

  /// All that the browser has to show for now.
  std::string pull(Browser& browser) {
    std::string text;
    for (int round = 0; round < 200; ++round) {
      text += browser.pull().value_or("");
      clock.advance(disk.latency);
    }
    return text;
  }

  std::unique_ptr<Browser> browse(Query query) const {
    return std::move(Browser::open(*store, std::move(query), [] {}).value());
  }

  /// A process that writes a line and is removed.
  void come_and_go(const std::string& name) {
    add_lines(store->log(name), 1);
    store->forget(name);
    clock.advance(20ms);
  }

  std::ptrdiff_t folders() const {
    return std::distance(std::filesystem::directory_iterator(dir.path()), {});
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

TEST_CASE_FIXTURE(SimulatedRig, "two readers at different paces each get every line") {
  SUBCASE("in memory") { open({}); }
  SUBCASE("through the journal") { open({.journal_dir = dir.path()}); }
  Log& log = store->log("web");
  const auto fast = log.open_reader();
  const auto slow = log.open_reader();
  for (LineNumber round = 0; round < 40; ++round) {
    add_lines(log, 1000);
    clock.advance(20ms);
    REQUIRE((read(*fast, round * 1000, log.end()) == numbered(round * 1000, log.end())));
    fast->release(log.end());
    REQUIRE((read(*slow, round * 100, (round + 1) * 100) == numbered(round * 100, (round + 1) * 100)));
    slow->release((round + 1) * 100);
  }
  CHECK((read(*slow, 4000, 40'000) == numbered(4000, 40'000)));
  slow->release(40'000);
  CHECK(store->usage.memory == 0);
  CHECK(store->usage.cache == 0);
}

TEST_CASE_FIXTURE(SimulatedRig, "one reader's limit takes no line from another") {
  SUBCASE("in memory") { open({}); }
  SUBCASE("through the journal") { open_journal(); }
  Log& log = store->log("web");
  const auto limited = log.open_reader();
  const auto whole = log.open_reader();
  limited->keep_only_newest(50'000);
  for (int round = 0; round < 50; ++round) {
    add_lines(log, 100);
    clock.advance(20ms);
  }
  CHECK(limited->read(0, 1).first > 4000);
  CHECK((read(*whole, 0, 5000) == numbered(0, 5000)));
}

TEST_CASE_FIXTURE(SimulatedRig, "readers load different places at once, and may close meanwhile") {
  open_journal();
  for (int round = 0; round < 3; ++round) {
    add_lines(store->log("web"), 50);
    clock.advance(20ms);
  }
  std::array<std::unique_ptr<Reader>, 3> readers;
  for (std::size_t index = 0; index < readers.size(); ++index) {
    readers[index] = store->log("web").open_reader();
    CHECK(readers[index]->read(index * 50, 1).records.empty());
  }
  clock.settle();
  readers[1].reset();
  clock.advance(disk.latency);
  CHECK(readers[0]->read(0, 1).records.contains(message_for(0)));
  CHECK(readers[2]->read(100, 1).records.contains(message_for(100)));
}

TEST_CASE_FIXTURE(SimulatedRig, "lines are owed on a log's first turn, and after that only to open readers") {
  open({});
  Log& log = store->log("web");
  add_lines(log, 10);
  auto reader = log.open_reader();
  clock.settle();
  CHECK(log.drop_priority(Tier::memory)->status == DropPriority::Status::owed);
  CHECK(read(*reader, 0, 10) == numbered(0, 10));
  const auto follower = browse({.follow = true});
  reader.reset();
  clock.settle();
  CHECK(store->usage.memory == 0);
}

TEST_CASE_FIXTURE(SimulatedRig, "a forgotten name's lines reach the journal, and its numbers go on") {
  open_journal();
  come_and_go("web");
  CHECK(pull(*browse({.names = {"web"}})).contains(message_for(0)));
  CHECK(store->logs().at("web").drop_priority(Tier::disk)->status == DropPriority::Status::orphaned);
  come_and_go("web");
  open_journal();
  CHECK(lines("web") == numbered(0, 2));
}

TEST_CASE_FIXTURE(SimulatedRig, "only the latest forgotten names keep a log, but all keep their files") {
  open_journal();
  for (int index = 0; index < 200; ++index) come_and_go(std::to_string(index));
  SUBCASE("in this Pillion") { CHECK(store->logs().begin()->first == "100"); }
  SUBCASE("in the next") {
    open_journal();
    store->forget(store->log("199").name());
    clock.advance(1s);
  }
  CHECK(store->logs().size() == 100);
  CHECK(folders() == 200);
  CHECK(store->usage.disk == 200 * 4096);
  CHECK(clock.idle());
  CHECK(pull(*browse({.names = {"7"}})).contains(message_for(0)));
  CHECK(lines("8") == numbered(0, 1));
}

TEST_CASE_FIXTURE(SimulatedRig, "the files of the names that went first are the first to go for the bound") {
  open({.journal_dir = dir.path(), .disk_bound = std::uint64_t{10} * 4096, .orphan_bound = 2});
  for (int index = 0; index < 30; ++index) come_and_go(std::to_string(index));
  CHECK(folders() == 10);
  CHECK(std::filesystem::exists(dir / "20"));
}

TEST_CASE_FIXTURE(SimulatedRig, "a name that is removed while it is written loses no line, and numbers on") {
  open({.journal_dir = dir.path(), .orphan_bound = 0});
  disk.latency = 1s;
  add_lines(store->log("web"), 10);
  clock.advance(20ms);
  store->forget("web");
  clock.advance(1500ms);
  REQUIRE(store->logs().empty());
  add_lines(store->log("web"), 3);
  clock.advance(5s);
  open_journal();
  CHECK(lines("web") == numbered(0, 13));
}

TEST_CASE_FIXTURE(SimulatedRig, "a follower gets a forgotten process's last lines, and those of its return") {
  SUBCASE("in memory") { open({.browsed = true}); }
  SUBCASE("through the journal") { open({.journal_dir = dir.path(), .orphan_bound = 0}); }
  store->log("web");
  const auto follower = browse({.names = {"web"}, .follow = true});
  for (int round = 0; round < 2; ++round) {
    come_and_go("web");
    const std::string line = message_for(store->has_journal() ? round : 0);
    CHECK(pull(*follower) == format("{} web | {}\n", format_timestamp({}), line));
    CHECK(store->logs().empty());
  }
}

TEST_CASE_FIXTURE(SimulatedRig, "a stalled follower holds a bounded number of logs, and may outlive them") {
  open({.browsed = true});
  const auto follower = browse({.follow = true});
  for (int index = 0; index < 1100; ++index) come_and_go(std::to_string(index));
  CHECK(store->logs().size() == 1000);
  CHECK(std::ranges::count(pull(*follower), '\n') == 1000);
  CHECK(store->logs().empty());
  CHECK(store->usage.memory == 0);
  store->log("web");
  store.reset();
}

}  // namespace
}  // namespace pillion::logs
