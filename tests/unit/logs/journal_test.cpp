#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <random>

#include "logs/write_failures.hpp"
#include "unit/logs/rig.hpp"

namespace pillion::logs {
namespace {

namespace fs = std::filesystem;

struct JournalRig : StoreRig {
  JournalRig() { open_journal(); }

  std::string segment(LineNumber first) const { return segment_path(dir / "web", first); }

  /// Segments of 50 lines.
  void write_segments(int count) {
    while (count-- > 0) write("web", 50);
  }

  void overwrite(LineNumber first, std::size_t offset, std::string_view bytes) const {
    const Fd file(::open(segment(first).c_str(), O_WRONLY | O_CLOEXEC));
    REQUIRE(::pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) ==
            std::ssize(bytes));
  }

  std::uint64_t bytes_on_disk() const {
    std::uint64_t total = 0;
    for (const auto& entry : fs::recursive_directory_iterator(dir.path())) {
      if (entry.is_regular_file()) total += entry.file_size();
    }
    return total;
  }
};

TEST_CASE_FIXTURE(JournalRig, "lines and their numbers outlast a restart, in private, rotated files") {
  write_segments(2);
  write("web", 10);
  open_journal();
  write("web", 10);
  open_journal();
  CHECK(lines("web") == numbered(0, 120));
  CHECK(fs::file_size(segment(100)) == 2000);
  CHECK(fs::status(segment(0)).permissions() == static_cast<fs::perms>(0600));
  CHECK(fs::status(dir / "web").permissions() == static_cast<fs::perms>(0700));
  CHECK(said.lines().empty());
}

TEST_CASE_FIXTURE(JournalRig, "any name stays inside the journal") {
  for (const char* name : {"..", "a/../../b", "é %"}) write(name, 1);
  open_journal();
  CHECK(store->logs().size() == 3);
  for (const char* name : {"..", "a/../../b", "é %"}) CHECK(lines(name) == numbered(0, 1));
}

TEST_CASE_FIXTURE(JournalRig, "a name that is too long to encode has a journal") {
  const std::string name(128, '+');
  write(name, 3);
  open_journal();
  CHECK(lines(name) == numbered(0, 3));
}

TEST_CASE_FIXTURE(JournalRig, "a bad folder's lines give way to a neighbour's, and hold nobody back") {
  open({.journal_dir = dir.path(), .shipped = true, .memory_bound = 400'000});
  for (const char* name : {"a", "b", "c", "d"}) {
    dir.write(name, "a file");
    write(name, 900);
  }
  CHECK(store->gate.is_open());
  add_lines(store->log("web"), 2000);
  reader("web").release(2000);
  store->make_room();
  flush();
  CHECK(said.count("cannot write the journal") == 4);
  open_journal();
  CHECK(lines("web") == numbered(0, 2000));
  CHECK(store->log("a").end() == 900);
}

TEST_CASE_FIXTURE(JournalRig, "a failure is said again after a recovery, but not without end") {
  for (std::size_t round = 1; round <= 5; ++round) {
    if (round > 1) fs::rename(dir / "web", dir / "aside");
    dir.write("web", "a file");
    write("web", 10);
    CHECK(said.count("cannot write the journal") == std::min<std::size_t>(round, 3));
    fs::remove(dir / "web");
    if (round > 1) fs::rename(dir / "aside", dir / "web");
    write("web", 10);
  }
  open_journal();
  CHECK(lines("web") == numbered(0, 100));
  CHECK(said.lines().size() == 3);
}

TEST_CASE_FIXTURE(JournalRig, "a want of descriptors delays a write or a load, and is no damage") {
  write("web", 10);
  open_journal();
  rlimit usual{};
  ::getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit none{0, usual.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &none);
  const bool was_at_hand = !reader("web").read(0, 1).records.empty();
  write("web", 10);
  ::setrlimit(RLIMIT_NOFILE, &usual);
  CHECK(!was_at_hand);
  flush();
  CHECK(lines("web") == numbered(0, 20));
  open_journal();
  CHECK(lines("web") == numbered(0, 20));
  CHECK(bytes_on_disk() == 2000);
  CHECK(said.count("damaged") == 0);
}

TEST_CASE_FIXTURE(JournalRig, "writes that fail or find no memory at random store each line once") {
  const auto random = std::make_shared<std::minstd_rand>(1);
  open({.journal_dir = dir.path(), .shipped = true, .guard = [random]() -> Result<> {
          if ((*random)() % 8 == 0) throw std::bad_alloc();
          return (*random)() % 8 == 0 ? fail_errno("the disk", EIO) : Result<>();
        }});
  write_segments(100);
  open_journal();
  CHECK(lines("web") == numbered(0, 5000));
  CHECK(bytes_on_disk() == 500'000);
  CHECK(!said.lines().empty());
  CHECK(said.lines().size() <= 3);
}

TEST_CASE_FIXTURE(JournalRig, "no child waits long for a folder that takes a little now and then") {
  const Log& log = store->log("web");
  WriteFailures failures;
  SegmentWrite::Outcome outcome{.error = Error{"the disk", EIO}};
  Instant now;
  for (unsigned tries = 0; now < Instant() + 1s; ++tries) {
    outcome.written.resize(tries % 4 == 0 ? 1 : 0);
    failures.note(log, outcome, now);
    now = failures.of(log)->retry_at;
    REQUIRE(failures.of(log)->lasting == (now >= Instant() + 1s));
  }
  CHECK(said.count("cannot write the journal") == 1);
}

TEST_CASE_FIXTURE(JournalRig, "skipped numbers stay skipped") {
  write("web", 10);
  store->log("web").skip_to(1000);
  write("web", 10);
  open_journal();
  CHECK(lines("web") == numbered(0, 10) + numbered(1000, 1010));
  CHECK(said.lines().empty());
}

TEST_CASE_FIXTURE(JournalRig, "a torn tail costs its line, whose number is not used again") {
  write("web", 10);
  fs::resize_file(segment(0), 950);
  open_journal();
  write("web", 5);
  CHECK(lines("web") == numbered(0, 9) + numbered(10, 15));
  CHECK(said.count("damaged") == 1);
}

TEST_CASE_FIXTURE(JournalRig, "a marker that is older than the lines is put right") {
  write("web", 50);
  fs::rename(marker_path(dir / "web", 50), marker_path(dir / "web", 20));
  open_journal();
  write("web", 50);
  open_journal();
  CHECK(lines("web") == numbered(0, 100));
}

TEST_CASE_FIXTURE(JournalRig, "damage costs the lines concerned and renumbers no other") {
  write_segments(3);
  Numbered expected = numbered(0, 150);
  SUBCASE("a wrong byte here and there") {
    overwrite(50, 1050, "\xff");
    overwrite(50, 3001, "x");
    expected = numbered(0, 60) + numbered(61, 80) + numbered(81, 150);
  }
  SUBCASE("zeros over newlines") {
    overwrite(50, 1050, std::string(1000, '\0'));
    expected = numbered(0, 60) + numbered(71, 150);
  }
  SUBCASE("newlines too many, in the last segment") {
    overwrite(100, 1003, "\n\n\n");
    expected.erase(110);
  }
  SUBCASE("a segment cut short") {
    fs::resize_file(segment(50), 1000);
    expected = numbered(0, 60) + numbered(100, 150);
  }
  SUBCASE("a segment gone") {
    fs::remove(segment(50));
    expected = numbered(0, 50) + numbered(100, 150);
  }
  open_journal();
  CHECK(lines("web") == expected);
  CHECK(lines("web") == expected);
  CHECK(store->log("web").end() == 150);
  CHECK(said.count("damaged") == 1);
}

TEST_CASE_FIXTURE(JournalRig, "an empty last segment after skipped numbers is passed over") {
  write("web", 10);
  dir.write("web/00000000000000000020.log", "");
  open_journal();
  store->log("web").skip_to(30);
  write("web", 10);
  CHECK(reader("web").read(10, 1).first == 30);
  CHECK(lines("web") == numbered(0, 10) + numbered(30, 40));
}

TEST_CASE_FIXTURE(JournalRig, "a thousand backlogs are read back with no descriptor for each") {
  const auto descriptors = [] { return std::distance(fs::directory_iterator("/proc/self/fd"), {}); };
  const auto before = descriptors();
  open_journal(256U << 20U);
  for (int index = 0; index < 1000; ++index) add_lines(store->log(std::to_string(index)), 20);
  flush();
  open_journal(256U << 20U);
  const auto is_at_hand = [this](auto& entry) {
    return reader(entry.first).read(0, 1U << 20U).records.size() == 2000;
  };
  CHECK(test::run_until(loop, [&] { return std::ranges::count_if(store->logs(), is_at_hand) == 1000; }));
  CHECK(descriptors() == before);
}

TEST_CASE_FIXTURE(JournalRig, "files removed under a running journal are made again") {
  write("web", 10);
  fs::remove_all(dir / "web");
  write("web", 10);
  open_journal();
  CHECK(lines("web") == numbered(10, 20));
}

TEST_CASE_FIXTURE(JournalRig, "past the bound go old processes, released lines, then the noisiest's oldest") {
  write("old", 1000);
  open_journal();
  for (const char* name : {"quiet", "sent", "web"}) reader(name);
  write("quiet", 1000);
  write("sent", 1000);
  reader("sent").release(1000);
  for (int round = 0; round < 16; ++round) write("web", 500);
  CHECK(store->logs().at("old").begin() == 1000);
  CHECK(store->log("sent").begin() == 0);
  for (int round = 0; round < 14; ++round) write("web", 500);
  CHECK(bytes_on_disk() <= 1U << 20U);
  open_journal();
  CHECK(lines("sent").empty());
  CHECK(store->log("sent").end() == 1000);
  CHECK(lines("quiet") == numbered(0, 1000));
  CHECK(lines("web") == numbered(6000, 15'000));
}

TEST_CASE_FIXTURE(JournalRig, "a write waits for what was set off before its lines") {
  bool was_first = false;
  store->flush([] {});
  Timer save(loop, [&] { disk.run([&] { was_first = !fs::exists(segment(0)); }, {}); });
  save.soon();
  write("web", 1);
  CHECK(was_first);
}

TEST_CASE_FIXTURE(JournalRig, "a failing disk is said once, lines stay readable, and writing resumes") {
  write("web", 10);
  rlimit usual{};
  ::getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{1550, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &small);
  write("web", 10);
  write("web", 10);
  ::setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  CHECK(fs::file_size(segment(0)) == 1000);
  CHECK(lines("web") == numbered(0, 30));
  REQUIRE(test::run_until(loop, [&] { return store->usage.memory == 0; }));
  open_journal();
  CHECK(lines("web") == numbered(0, 30));
  CHECK(said.lines().size() == 1);
}

TEST_CASE_FIXTURE(JournalRig, "a stalled disk holds children back only for a while, in bounded memory") {
  open({.journal_dir = dir.path(), .shipped = true, .memory_bound = 400'000});
  {
    const auto stall = stall_disk();
    add_lines(store->log("web"), 2000);
    CHECK(!store->gate.is_open());
    REQUIRE(test::run_until(loop, [&] { return store->gate.is_open(); }));
    add_lines(store->log("web"), 8000);
    store->make_room();
    CHECK(store->gate.is_open());
    CHECK(store->usage.memory <= 400'000);
    CHECK(lines("web") == numbered(store->log("web").begin(), 10'000));
  }
  const LineNumber kept = store->log("web").begin();
  flush();
  open_journal();
  CHECK(lines("web") == numbered(0, 2000) + numbered(kept, 10'000));
  CHECK(said.count("too slow") == 1);
}

TEST_CASE_FIXTURE(JournalRig, "a disk that stalls under a trickle is said too") {
  open_journal();
  const auto stall = stall_disk();
  add_lines(store->log("web"), 3);
  CHECK(test::run_until(loop, [&] { return said.count("does not answer") == 1; }));
  CHECK(store->log("web").unwritten_lines() == 3);
}

TEST_CASE_FIXTURE(JournalRig,
                  "after any writes, skips, crashes and truncations each line has its own number") {
  std::mt19937 random(1);
  LineNumber written = 0;
  for (int step = 0; step < 150; ++step) {
    Log& log = store->log("web");
    REQUIRE(log.end() >= written);
    if (random() % 8 == 0) log.skip_to(log.end() + (random() % 5));
    write("web", 1 + (random() % 30));
    written = log.end();
    if (random() % 4 != 0) continue;
    const std::string last = segment(scan_journal(dir.path())->front().segments.back().first);
    if (random() % 2 == 0) fs::resize_file(last, fs::file_size(last) - (random() % 100));
    add_lines(log, 3);
    open_journal();
  }
  const Numbered found = lines("web");
  CHECK(found.size() > 2000);
  CHECK(std::ranges::all_of(found, [](const auto& line) { return line.second == message_for(line.first); }));
}

TEST_CASE_FIXTURE(StoreRig, "a record that is tagged as partial is read as an ordinary line") {
  fs::create_directory(dir / "web");
  const std::string time = "2027-01-02T09:10:55.123456Z";
  dir.write("web/00000000000000000000.log", format("{0} stdout P a\n{0} stderr P b\n{0} stdout F c\n", time));
  open_journal();
  CHECK(lines("web") == Numbered{{0, "a"}, {1, "b"}, {2, "c"}});
  CHECK(said.lines().empty());
  CHECK(record_size(time + " stdout X a\n") == 0);
}

TEST_CASE_FIXTURE(StoreRig, "a journal of format version 1 opens whole") {
  fs::copy(PILLION_TESTS_DIR "/fixtures/state-v1/journal", dir.path(), fs::copy_options::recursive);
  open_journal();
  CHECK(store->logs().size() == 3);
  const Numbered web{{0, "listening"},  {1, ""},      {2, "caf\u00e9\tnot found"},
                     {10, "delivered"}, {11, "owed"}, {12, "also owed"}};
  CHECK(lines("web") == web);
  CHECK(lines("nightly job") == Numbered{{0, "working"}});
  CHECK(store->log("web").end() == 13);
  CHECK(said.lines().empty());
}

}  // namespace
}  // namespace pillion::logs
