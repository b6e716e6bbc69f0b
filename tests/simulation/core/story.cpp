#include "simulation/core/story.hpp"

#include <random>

#include "base/log.hpp"
#include "simulation/core/referee.hpp"

namespace pillion::test {
namespace {

using supervise::Origin;
using supervise::State;

class Story {
 public:
  Story(std::uint64_t seed, bool tell) : random_(seed), tell_(tell), rig_(seed), referee_(rig_) {
    log::configure({.sink = [this](log::Level, std::string_view line) { say("{}", trim(line)); }});
    rig_.has_state_dir = chance(0.7);
    if (chance(0.4)) rig_.give_credentials();
    for (std::size_t count = 1 + below(3); count > 0; --count) declare(format("p{}", count));
    rig_.network.fate = [this](const http::Request& request) { return fate_of(request); };
    rig_.network.arriving = [this](const http::Request& request) { referee_.arriving(request); };
    rig_.network.handled = [this](const http::Request& request) { referee_.handled(request); };
    say("state directory: {}; operator: '{}'", rig_.has_state_dir, rig_.options.config.operator_user);
  }
  Story(const Story&) = delete;
  Story& operator=(const Story&) = delete;
  ~Story() { log::configure({}); }

  Ending play(const std::function<void(CoreRig&)>& sabotage) {
    if (sabotage) sabotage(rig_);
    boot();
    for (std::size_t events = 20 + below(60); events > 0 && referee_.broken().empty(); --events) {
      rig_.clock.advance(some_time());
      happen(rig_.slots[below(rig_.slots.size())]);
    }
    if (referee_.broken().empty()) calm_down();
    return {referee_.broken(), story_};
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool chance(double odds) { return static_cast<double>(below(1000)) < odds * 1000; }

  /// From nothing to seconds, so that events fall inside round trips and disk writes as well as between
  /// beats.
  Duration some_time() {
    constexpr std::array<Duration, 5> scales{1ms, 5ms, 100ms, 2s, 8s};
    return scales.at(below(scales.size())) * static_cast<int>(below(100)) / 100;
  }

  template <typename... Args>
  void say(fmt::format_string<const Args&...> pattern, const Args&... args) {
    if (!tell_) return;
    story_ += pillion::format("{:>7} {}\n", (rig_.clock.now().time_since_epoch() - 1h) / 1ms,
                              pillion::format(pattern, args...));
  }

  void declare(std::string name) {
    const bool endless = chance(0.5);
    Slot& slot = rig_.declare(
        {.name = std::move(name),
         .type = endless ? config::ProcessType::endless : config::ProcessType::progressive,
         .start = chance(0.5) ? config::Start::now : config::Start::on_command,
         .restart = endless && chance(0.6) ? config::Restart::on_failure : config::Restart::never,
         .stop_timeout = 6s});
    if (chance(0.3)) slot.journal->capacity = 4;
    slot.journal->latency = chance(0.5) ? 2ms : 150ms;
    slot.launcher.on_launch = [this, &slot](FakeChild& child) {
      say("{} has a new child", slot.spec.name);
      referee_.launched(slot);
      child.stop_delay = chance(0.9) ? std::optional(some_time()) : std::nullopt;
      child.linger = chance(0.2) ? 300ms : 0ms;
      if (!calm_ && chance(0.3)) child.exit(static_cast<int>(below(2)), some_time());
    };
    say("{}: endless: {}; starts now: {}", slot.spec.name, endless, slot.spec.start == config::Start::now);
  }

  void boot() {
    say("Pillion starts");
    for (Slot& slot : rig_.slots) {
      if (slot.process) continue;
      slot.process = supervise::make_service(slot.context, slot.spec, *slot.journal);
      watching_.push_back(slot.process->changed.subscribe([this, &slot] {
        say("{} is {}", slot.spec.name, name_of(slot.process->status().phase));
        referee_.status_changed(slot);
      }));
    }
    rig_.boot();
  }

  Fate fate_of(const http::Request& request) {
    referee_.sending(request);
    const std::size_t logs = std::min(request.body.find("\"processes\""), request.body.size());
    say("{} {} {}", request.method, request.target, request.body.substr(logs));
    if (request.body.contains("poison")) return Fate::answer(400);
    if (calm_) return {};
    if (rig_.clock.now() < outage_ends_) return Fate::refused();
    if (!chance(fault_rate_)) return {.there = some_time() / 100, .back = some_time() / 100};

    const std::size_t kind = below(6);
    say("  fault {}", std::array{"request lost", "reply lost", "late", "unreadable", "502", "500"}.at(kind));
    switch (kind) {
      case 0: return Fate::request_lost();
      case 1: return Fate::reply_lost();
      case 2: return {.there = some_time(), .back = some_time()};
      case 3: return {.instead = http::Response{.status = 200, .body = "<html>"}};
      case 4: return {.instead = http::Response{.status = 502}};
      default: return Fate::answer(500);
    }
  }

  void happen(Slot& slot) {
    const std::size_t kind = below(100);
    if (kind < 35) return print(slot);
    if (kind < 58) return command_from_core(slot, kind < 50);
    if (kind < 70) return command_from_cli(slot, kind < 65);
    if (kind < 80) return end_child(slot);
    if (kind < 88) return restart_pillion();
    if (kind < 92) return disturb_core();
    disturb_host(slot);
  }

  void print(const Slot& slot) {
    if (slot.launcher.alive() == 0) return;
    for (std::size_t count = 1 + below(8); count > 0; --count) {
      referee_.wrote(slot, ++lines_);
      slot.journal->add(format("line {} {}", lines_, has_poison_ && chance(0.02) ? "poison" : "\"ok\""));
      if (chance(0.1)) slot.journal->add(" ");
    }
    say("{} prints up to line {}", slot.spec.name, lines_);
  }

  void command_from_core(const Slot& slot, bool start) {
    if (!rig_.in_core(slot)) return;
    if (start) {
      say("the operator starts {}: run {}", slot.spec.name, rig_.press_start(slot));
    } else {
      say("the operator stops {}", slot.spec.name);
      rig_.press_stop(slot);
    }
    referee_.commanded(slot);
  }

  void command_from_cli(const Slot& slot, bool start) {
    say("pillion {} {}", start ? "start" : "stop", slot.spec.name);
    start ? slot.process->start(Origin::cli, {}) : slot.process->stop(Origin::cli);
  }

  void end_child(const Slot& slot) {
    if (slot.launcher.alive() > 0) slot.launcher.last().exit(static_cast<int>(below(2)));
  }

  void restart_pillion() {
    if (!has_restarts_) return;
    const std::size_t kind = below(4);
    const bool keeps_children = kind == 0 && rig_.has_state_dir;
    if (keeps_children) {
      say("the sidecar dies");
      rig_.lose_sidecar();
    } else if (kind == 1) {
      say("Pillion shuts down");
      rig_.shut_down(chance(0.5), some_time());
    } else {
      say("Pillion is killed");
      rig_.crash(below(3));
    }
    referee_.pillion_ended(!keeps_children);
    rig_.clock.advance(some_time());
    boot();
  }

  void disturb_core() {
    if (!has_resets_ || chance(0.5)) {
      say("Core goes down");
      outage_ends_ = rig_.clock.now() + (3 * some_time());
    } else if (chance(0.3)) {
      say("Core is backed up");
      backup_ = rig_.network.core.database;
    } else {
      say("Core is restored, or with no backup, reset");
      rig_.network.core.database = backup_;
      referee_.core_lost_history();
    }
  }

  void disturb_host(Slot& slot) {
    if (chance(0.4)) {
      slot.journal->cold = true;
    } else if (has_full_disk_ && chance(0.5)) {
      slot.journal->memos_fail = !slot.journal->memos_fail;
      say("{}'s disk is full: {}", slot.spec.name, slot.journal->memos_fail);
      referee_.memos_failed();
    } else {
      slot.launcher.spawn_error = chance(0.5) ? std::optional(Error{"not found", ENOENT}) : std::nullopt;
      say("{} can be spawned: {}", slot.spec.name, !slot.launcher.spawn_error);
    }
  }

  /// Core and Pillion come to agree, and every process then obeys a stop and a start.
  void calm_down() {
    say("the faults end");
    calm_ = true;
    for (Slot& slot : rig_.slots) {
      slot.launcher.spawn_error.reset();
      slot.journal->memos_fail = false;
    }
    rig_.clock.advance(40s);
    // After a loss of history, Core can hold a stop whose token the client must ignore; a start clears it.
    for (const Slot& slot : rig_.slots) command_from_core(slot, true);
    converge([](const Slot&) { return true; });
    for (const Slot& slot : rig_.slots) command_from_core(slot, false);
    converge([](const Slot& slot) { return is_over(slot.state()); });
    for (const Slot& slot : rig_.slots) command_from_core(slot, true);
    converge([](const Slot& slot) { return slot.state() == State::running; });
    for (const Slot& slot : rig_.slots) print(slot);
    converge([](const Slot&) { return true; });
    if (!referee_.broken().empty()) return;
    for (const Slot& slot : rig_.slots) referee_.check_lines(slot);
  }

  void converge(const std::function<bool(const Slot&)>& as_told) {
    for (const Slot& slot : rig_.slots) {
      const auto settled = [&] { return as_told(slot) && referee_.agrees_with_core(slot); };
      if (referee_.broken().empty())
        referee_.require(rig_.run_until(settled, 10min, 1s), "all converges", &slot);
    }
  }

  std::mt19937_64 random_;
  bool tell_;
  std::string story_;
  CoreRig rig_;
  Referee referee_;
  std::vector<Subscription> watching_;

  // Each seed has only some kinds of fault, so that the promises which the others excuse are tested too.
  double fault_rate_ = std::array{0.0, 0.1, 0.4}.at(below(3));
  bool has_restarts_ = chance(0.6);
  bool has_resets_ = chance(0.25);
  bool has_poison_ = chance(0.2);
  bool has_full_disk_ = chance(0.15);

  bool calm_ = false;
  Instant outage_ends_{};
  sandbox::CoreModel::Database backup_;
  std::uint64_t lines_ = 0;
};

}  // namespace

Ending play(std::uint64_t seed, bool tell, const std::function<void(CoreRig&)>& sabotage) {
  return Story(seed, tell).play(sabotage);
}

}  // namespace pillion::test
