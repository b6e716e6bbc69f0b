// A year of a nightly and a half-hourly job, through steps of the clock, suspends, reloads and kills.
// PILLION_SEEDS=N runs a year for each hundred. PILLION_SEED=N replays one.

#include <doctest/doctest.h>

#include <random>
#include <set>

#include "guards/guards.hpp"
#include "support/captured_log.hpp"
#include "support/fake_disk.hpp"
#include "support/fake_launcher.hpp"
#include "support/fake_output.hpp"
#include "support/fake_scheduler.hpp"
#include "support/seeds.hpp"

namespace pillion::guards {
namespace {

using calendar::Time;
using state::Checkpoint;

/// Long enough for a time to be saved and its run spawned.
constexpr Duration moment = 100ms;

/// What the manual lets one job do, worked out from the clock alone.
class Referee {
 public:
  explicit Referee(const config::Process& spec)
      : schedule_(calendar::parse_schedule(spec.schedule).value()),
        zone_(calendar::Zone::named(spec.timezone).value()) {}

  /// The clock has gone steadily from `from` to `to`, with Pillion at work.
  void pass(Time from, Time to) {
    for (const Time time : times_in(from, to)) {
      // A time that the clock shows for the second time may run only if it never has.
      (time > furthest_ ? owed_ : allowed_).insert(time);
    }
    furthest_ = std::max(furthest_, to);
  }

  /// It has jumped there, or Pillion was down and catches up. One run stands for all the times between.
  void jump(Time from, Time to) {
    const std::vector<Time> times = times_in(from, to);
    may_run_late_ = may_run_late_ || !times.empty();
    must_run_late_ = !times.empty() && times.back() > furthest_;
    furthest_ = std::max(furthest_, to);
  }

  /// A crash between a time and its spawn may cost that run, or leave it to `catch_up`.
  void forgive(Time time, bool catches_up) {
    const bool has_not_run = owed_.erase(time) + allowed_.erase(time) > 0 && !ran_.contains(time);
    may_run_late_ = has_not_run && catches_up;
  }

  void ran(Time time) {
    ++runs;
    const bool is_due = owed_.erase(time) + allowed_.erase(time) > 0;
    const bool is_late = std::exchange(may_run_late_, false);
    must_run_late_ = false;
    REQUIRE_MESSAGE((is_late || (is_due && ran_.insert(time).second)), "unexpected at ", zone_.text_of(time));
  }

  void judge(Time now) {
    furthest_ = std::max(furthest_, now);
    REQUIRE_MESSAGE(owed_.empty(), "missed ", zone_.text_of(*owed_.begin()));
    REQUIRE(!must_run_late_);
    may_run_late_ = false;
    allowed_.clear();
  }

  Time next_after(Time time) const { return zone_.next(schedule_, time).value(); }

  unsigned runs = 0;

 private:
  std::vector<Time> times_in(Time from, Time to) const {
    std::vector<Time> times;
    for (Time time = next_after(from); time <= to; time = next_after(time)) times.push_back(time);
    return times;
  }

  calendar::Schedule schedule_;
  calendar::Zone zone_;
  std::set<Time> owed_;
  std::set<Time> allowed_;
  std::set<Time> ran_;
  Time furthest_{};
  bool may_run_late_ = false;
  bool must_run_late_ = false;
};

/// One life of Pillion. `saved` is its disk.
struct Life {
  Life(test::FakeScheduler& clock, std::map<std::string, state::Sections>& on_disk)
      : launcher(clock), disk(clock), context{clock, launcher}, saved(on_disk) {
    disk.latency = 10ms;
    table.on_change = [this](supervise::Unit& unit) { guards.follow(unit); };
  }

  std::shared_ptr<Checkpoint> open(const std::string& name) {
    const auto keep = [this, name](const std::string& section, const std::string& text,
                                   Checkpoint::When when) {
      disk.run([this, name, section, text] { saved[name][section] = text; },
               [this, name, when] {
                 if (when == Checkpoint::When::now) table.find(name)->checkpoint().settle({});
               });
    };
    return std::make_shared<Checkpoint>(saved[name], keep);
  }

  test::FakeLauncher launcher;
  test::FakeDisk disk;
  test::FakeOutput output;
  supervise::Context context;
  std::map<std::string, state::Sections>& saved;
  supervise::Table table{context,
                         {.output = [this](const config::Process&) -> logs::Output& { return output; },
                          .checkpoint = [this](const std::string& name) { return open(name); },
                          .forget = [](const std::string&) {}}};
  Guards guards{context, table, {disk, {}}};
};

class Year {
 public:
  explicit Year(std::uint64_t seed) : random_(seed) {
    constexpr std::array zones{"Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"};
    for (const char* schedule : {"30 2 * * *", "*/30 * * * *"}) {
      specs_.push_back({.name = schedule,
                        .type = config::ProcessType::progressive,
                        .start = config::Start::on_command,
                        .schedule = schedule,
                        .timezone = zones.at(seed % zones.size()),
                        .catch_up = below(2) == 0});
      referees_.emplace(schedule, specs_.back());
    }
  }

  void live() {
    start();
    for (const Instant end = clock_.now() + (24h * 365); clock_.now() < end;) {
      // It ends clear of any time, so that no run is under way at the next event.
      pass(((1 + below(100)) * 30min) - (clock_.wall_time().time_since_epoch() % 30min) + 10min);
      for (auto& [name, referee] : referees_) referee.judge(now());
      const Duration length = (below(4) == 0 ? below(200) * 1h : below(8) * 30min) + (below(10) * 1min);
      switch (below(6)) {
        case 0: jump([&] { clock_.step_wall_clock(length); }, true); break;
        case 1: jump([&] { clock_.step_wall_clock(-length); }, true); break;
        case 2: jump([&] { clock_.freeze_for(length); }, false); break;
        case 3: reload(); break;
        case 4: kill(length); break;
        default: kill_at_a_due_time();
      }
    }
    CHECK(referees_.at("30 2 * * *").runs > 150);
    CHECK(referees_.at("*/30 * * * *").runs > 7000);
  }

 private:
  std::int64_t below(std::uint64_t count) { return static_cast<std::int64_t>(random_() % count); }
  Time now() const { return std::chrono::floor<std::chrono::seconds>(clock_.wall_time()); }

  void start() {
    life_.emplace(clock_, saved_).launcher.on_launch = [this](test::FakeChild& child) {
      referees_.at(child.spec.name).ran(now());
      child.exit(below(10) == 0 ? 1 : 0, below(20) * 1s);
    };
    life_->table.apply(specs_);
  }

  void pass(Duration duration) {
    const Time end = std::chrono::floor<std::chrono::seconds>(clock_.wall_time() + duration);
    for (auto& [name, referee] : referees_) referee.pass(now(), end);
    clock_.advance(duration);
  }

  void jump(const std::function<void()>& move, bool is_step) {
    const Time before = now();
    move();
    for (auto& [name, referee] : referees_) referee.jump(before, now());
    if (is_step) life_->guards.clock_stepped();
    clock_.advance(moment);
    for (auto& [name, referee] : referees_) referee.judge(now());
  }

  void reload() {
    specs_.at(below(2)).env["RELEASE"] = std::to_string(random_());
    life_->table.apply(specs_);
  }

  void kill(Duration down_for) {
    const Time before = now();
    life_->disk.crash(below(3));
    life_.reset();
    clock_.advance(down_for + 1s);
    for (const config::Process& spec : specs_) {
      if (spec.catch_up) referees_.at(spec.name).jump(before, now());
    }
    start();
    clock_.advance(moment);
    for (auto& [name, referee] : referees_) referee.judge(now());
  }

  void kill_at_a_due_time() {
    const Time due = referees_.at(specs_.at(below(2)).name).next_after(now());
    pass(due - clock_.wall_time() + (below(40) * 1ms));
    for (const config::Process& spec : specs_) referees_.at(spec.name).forgive(due, spec.catch_up);
    kill(0s);
  }

  test::CapturedLog log_;
  std::mt19937_64 random_;
  test::FakeScheduler clock_;
  std::vector<config::Process> specs_;
  std::map<std::string, Referee> referees_;
  std::map<std::string, state::Sections> saved_;
  std::optional<Life> life_;
};

TEST_CASE("through a year, each due time runs at most once, and only what the manual says is missed") {
  const std::uint64_t first = test::number_in("PILLION_SEED").value_or(1);
  const std::uint64_t years =
      test::number_in("PILLION_SEED") ? 1 : (test::number_in("PILLION_SEEDS").value_or(500) / 100) + 1;
  for (std::uint64_t seed = first; seed < first + years; ++seed) {
    CAPTURE(seed);
    Year(seed).live();
  }
}

}  // namespace
}  // namespace pillion::guards
