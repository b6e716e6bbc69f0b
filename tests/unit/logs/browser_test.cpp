#include "logs/browser.hpp"
#include <random>
#include "base/text.hpp"
#include "unit/logs/rig.hpp"

namespace pillion::logs {
namespace {

using namespace std::string_literals;

struct BrowserRig : StoreRig {
  /// Two processes take turns, a second apart, and each writes its share of `shown`.
  void write_turns(int turns, std::uint64_t lines_each) {
    for (int turn = 0; turn < turns; ++turn) {
      const std::string name = turn % 2 == 0 ? "web" : "db";
      const WallTime time = clock += 1s;
      for (std::uint64_t index = 0; index < lines_each; ++index) {
        shown.push_back(format("{} {:<3} | {}\n", format_timestamp(time), name,
                               message_for(store->log(name).end() + index)));
      }
      add_lines(store->log(name), lines_each, time);
    }
  }

  std::string last_shown(std::size_t count) const {
    return join({shown.end() - static_cast<std::ptrdiff_t>(std::min(count, shown.size())), shown.end()}, "");
  }

  std::unique_ptr<Browser> browse(Query query) {
    return std::move(Browser::open(*store, std::move(query), [this] { more = true; }).value());
  }

  /// Pulls to the end, or until there is this much.
  std::string pull(Browser& browser, std::size_t size = SIZE_MAX) {
    std::string text;
    while (text.size() < size) {
      more = false;
      const auto piece = browser.pull();
      if (!piece) break;
      text += *piece;
      if (piece->empty()) REQUIRE(test::run_until(loop, [&] { return more; }));
    }
    return text;
  }

  WallTime clock;
  std::vector<std::string> shown;
  bool more = false;
};

TEST_CASE_FIXTURE(BrowserRig, "the last lines are merged by time, from the disk and from memory") {
  open_journal();
  for (int round = 0; round < 5; ++round) {
    write_turns(4, 30);
    flush();
  }
  open_journal();
  write_turns(3, 2);
  for (const std::size_t count : {0, 1, 5, 7, 100, 605, 606, 10'000}) {
    CAPTURE(count);
    CHECK(pull(*browse({.last = count})) == last_shown(count));
  }
  CHECK(pull(*browse({})) == last_shown(606));
  CHECK(pull(*browse({.names = {"web"}, .last = 1})) == shown.back());
  CHECK(!Browser::open(*store, {.names = {"wbe"}}, {}));
}

TEST_CASE_FIXTURE(BrowserRig,
                  "a search gives what reading every line would, even if the clock was set back") {
  open_journal();
  std::mt19937 chance(7);
  clock += 1000s;
  for (int turn = 0; turn < 30; ++turn) {
    if (turn == 20) clock -= 25s;
    write_turns(2, 50);
    if (turn < 28) flush();
  }
  const std::string everything = pull(*browse({}));
  const auto some_time = [&] {
    return chance() % 2 == 0 ? "" : format_timestamp(WallTime(1000s + (chance() % 45 * 1s)));
  };
  for (int round = 0; round < 200; ++round) {
    const std::string digits = format("{:03}", chance() % 1000);
    const std::array patterns{""s, digits, "0+" + digits + "|none", "^line 0.*" + digits};
    const std::size_t kind = chance() % patterns.size();
    const Conditions conditions{some_time(), some_time(), patterns[kind]};
    const char* name = chance() % 2 == 0 ? "web" : "db";
    std::vector<std::string> expected;
    for (const std::string_view line : split(everything, '\n')) {
      const std::string_view time = line.substr(0, timestamp_size);
      const bool is_in_time =
          time >= conditions.since && (conditions.until.empty() || time <= conditions.until);
      const bool matches =
          kind == 0 || line.substr(line.find('|')).contains(kind == 2 ? "0" + digits : digits);
      if (is_in_time && matches && line.contains(name))
        expected.push_back(format("{} {} {}\n", time, name, line.substr(line.find('|'))));
    }
    INFO(conditions.since, " ", conditions.until, " ", conditions.pattern);
    REQUIRE(pull(*browse({.names = {name}, .conditions = conditions})) == join(expected, ""));
    expected.erase(expected.begin(), expected.end() - std::min<std::ptrdiff_t>(std::ssize(expected), 3));
    REQUIRE(pull(*browse({.names = {name}, .last = 3, .conditions = conditions})) == join(expected, ""));
  }
}

TEST_CASE_FIXTURE(BrowserRig, "a follower gets new lines, a burst, and new processes") {
  open({.browsed = true});
  write_turns(1, 3);
  const auto browser = browse({.last = 1, .follow = true});
  CHECK(browser->pull() == last_shown(1));
  CHECK(browser->pull() == "");
  write_turns(2, 3000);
  REQUIRE(test::run_until(loop, [&] { return more; }));
  CHECK((pull(*browser, last_shown(6000).size()) == last_shown(6000)));
}

TEST_CASE_FIXTURE(BrowserRig, "a follower that falls behind is told") {
  open({.browsed = true, .memory_bound = 200'000});
  store->log("web");
  const auto browser = browse({.follow = true});
  write_turns(1, 5000);
  store->make_room();
  CHECK(pull(*browser, 1).contains(format("web | [pillion] dropped {} lines", store->log("web").begin())));
}

TEST_CASE_FIXTURE(BrowserRig, "each loss is shown in its place, with its count") {
  SUBCASE("in memory") { open({.browsed = true}); }
  SUBCASE("in a journal") { open_journal(); }
  for (const std::uint64_t lost : {3, 1}) {
    store->log("web").lose(lost);
    write("web", 1);
  }
  store->log("web").lose(20);
  flush();
  if (store->has_journal()) open_journal();
  const auto line = [](const std::string& text) {
    return format("{} web | {}\n", format_timestamp({}), text);
  };
  const auto loss = [&](const char* count) {
    return line(format("[pillion] dropped {} that could not be kept", count));
  };
  const std::string end = line(message_for(5)) + loss("20 lines");
  CHECK(pull(*browse({})) == loss("3 lines") + line(message_for(3)) + loss("1 line") + end);
  CHECK(pull(*browse({.last = 1})) == end);
  CHECK(said.lines().empty());
}

TEST_CASE_FIXTURE(BrowserRig, "damage between segments is passed in both directions") {
  open_journal();
  for (int round = 0; round < 3; ++round) write("web", 50);
  std::filesystem::resize_file(segment_path(dir / "web", 0), 4950);
  std::filesystem::resize_file(segment_path(dir / "web", 50), 0);
  open_journal();
  const std::string text = pull(*browse({.last = 51}));
  CHECK(std::ranges::count(text, '\n') == 52);
  CHECK(text.contains(message_for(48)));
  CHECK(text.contains("dropped 51 lines"));
}

TEST_CASE_FIXTURE(BrowserRig, "a journal is printed with no Pillion running, and is left as it is") {
  open_journal();
  write_turns(4, 10);
  flush();
  store.reset();
  std::filesystem::remove(marker_path(dir / "web", 20));
  const test::TempDir elsewhere;
  const Fd out(::open(elsewhere.write("out", "").c_str(), O_WRONLY | O_CLOEXEC));
  REQUIRE(print_journal(dir.path(), {.last = 25}, out.get()));
  CHECK(read_file(elsewhere / "out", 1U << 20U).value() == last_shown(25));
  CHECK(!std::filesystem::exists(marker_path(dir / "web", 20)));
  CHECK(!print_journal(dir / "missing", {}, out.get()));
}

}  // namespace
}  // namespace pillion::logs
