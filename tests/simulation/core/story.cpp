#include "simulation/core/story.hpp"

#include "simulation/core/dice.hpp"
#include "simulation/core/world.hpp"

namespace pillion::test {
namespace {

Setup draw_setup(Dice& dice, std::uint64_t seed) {
  const std::size_t kind = dice.below(100);
  Setup setup{.layout = kind < 65 ? Layout::project : Layout::pod, .seed = seed};
  if (kind >= 90) setup.layout = Layout::cron;
  setup.has_state_dir = setup.layout != Layout::pod && dice.chance(0.8);
  setup.has_credentials = dice.chance(setup.layout == Layout::cron ? 0.7 : 0.35);
  setup.has_small_bounds = dice.chance(0.2);
  setup.latency = dice.chance(0.5) ? 2ms : 150ms;
  if (dice.chance(0.2)) setup.shutdown_timeout = 1s + dice.some_time();
  return setup;
}

class Story {
 public:
  Story(std::uint64_t seed, bool keeps_transcript)
      : dice_(seed), world_(draw_setup(dice_, seed), keeps_transcript) {
    const Setup& setup = world_.setup;
    world_.say("layout: {}; state directory: {}; credentials: {}; small bounds: {}; latency: {}",
               std::array{"project", "cron", "pod"}.at(std::to_underlying(setup.layout)), setup.has_state_dir,
               setup.has_credentials, setup.has_small_bounds, format_duration(setup.latency));
    for (std::size_t count = is(Layout::cron) ? 1 : 1 + dice_.below(3); count > 0; --count) {
      names_.push_back(format("p{}", names_.size() + 1));
      world_.specs.push_back(draw_spec(names_.back()));
    }
    world_.on_spawn = [this](FakeChild& child) { shape(child); };
    world_.fault = [this](const http::Request&) { return draw_fault(); };
    world_.travel_time = [this] { return dice_.some_time() / 100; };
  }

  Ending play() {
    world_.boot_all();
    for (std::size_t events = 20 + dice_.below(60); events > 0 && is_unbroken(); --events) {
      world_.clock.advance(dice_.some_time());
      if (dice_.chance(0.6)) world_.boot(some_pillion());
      happen(names_[dice_.below(names_.size())]);
    }
    end();
    return {world_.referee.verdict.broken, world_.referee.verdict.waivers, std::move(world_.transcript)};
  }

 private:
  bool is(Layout layout) const { return world_.setup.layout == layout; }
  bool is_unbroken() const { return world_.referee.verdict.broken.empty(); }

  std::string some_pillion() {
    return is(Layout::pod) && dice_.chance(0.6) ? names_[dice_.below(names_.size())] : World::main;
  }

  config::Process draw_spec(const std::string& name) {
    config::Process spec{.name = name, .stop_timeout = 6s};
    if (is(Layout::cron) || dice_.chance(0.5)) spec.type = config::ProcessType::progressive;
    if (!is(Layout::cron) && dice_.chance(0.5)) spec.start = config::Start::on_command;
    if (!spec.is_job() && dice_.chance(0.6)) spec.restart = config::Restart::on_failure;
    if (spec.is_job() && dice_.chance(0.3)) spec.timeout = 1s + dice_.some_time();
    if (is(Layout::cron) || (is(Layout::pod) && spec.start == config::Start::now)) spec.timeout.reset();
    if (is(Layout::project) && !world_.specs.empty() && dice_.chance(0.25)) {
      const config::Process& earlier = world_.specs[dice_.below(world_.specs.size())];
      if (!comes_after(earlier, name)) spec.after = {earlier.name};
    }
    world_.say("{}: {}, starts {}, restarts: {}, timeout: {}, after: {}", name, name_of(spec.type),
               name_of(spec.start), spec.restart != config::Restart::never,
               format_duration(spec.timeout.value_or(0s)), join(spec.after, ", "));
    return spec;
  }

  bool comes_after(const config::Process& spec, const std::string& name) const {
    if (spec.name == name || spec.after.empty()) return spec.name == name;
    return comes_after(*std::ranges::find(world_.specs, spec.after.front(), &config::Process::name), name);
  }

  void shape(FakeChild& child) {
    child.stop_delay = dice_.chance(0.9) ? std::optional(dice_.some_time()) : std::nullopt;
    child.linger = dice_.chance(0.2) ? 300ms : 0ms;
    if (has_restarts_ && dice_.chance(0.04))
      ambush_.after(world_.setup.latency * static_cast<int>(dice_.below(100)) / 50);
    if (is_calm_ || !dice_.chance(0.3)) return;
    const int code = static_cast<int>(dice_.below(2));
    child.exit(code, dice_.some_time());
  }

  std::optional<Fate> draw_fault() {
    if (is_calm_) return std::nullopt;
    if (world_.clock.now() < outage_ends_) return Fate::refused();
    if (!dice_.chance(fault_rate_)) return std::nullopt;
    const std::size_t kind = dice_.below(6);
    world_.say("    {}",
               std::array{"request lost", "reply lost", "late", "unreadable", "502", "500"}.at(kind));
    switch (kind) {
      case 0: return Fate::request_lost();
      case 1: return Fate::reply_lost();
      case 2: return Fate{.there = dice_.some_time(), .back = dice_.some_time()};
      case 3: return Fate{.instead = http::Response{.status = 200, .body = "<html>"}};
      case 4: return Fate{.instead = http::Response{.status = 502}};
      default: return Fate::answer(500);
    }
  }

  void happen(const std::string& name) {
    const std::size_t kind = dice_.below(100);
    if (kind < 30) return print(name);
    if (kind < 43) return has_starts_ ? world_.press_start(name) : print(name);
    if (kind < 50) return world_.press_stop(name);
    if (kind < 62) return give_order(name);
    if (kind < 70) return end_child(name);
    if (kind < 78) return end_pillion();
    if (kind < 86) return is(Layout::pod) ? cut_link(name) : edit_settings(name);
    if (kind < 91) return disturb_core();
    if (kind < 96) return disturb_host(name);
    kind < 98 ? calm_down() : start_in_peace(name);
  }

  void print(const std::string& name) {
    for (std::size_t count = 1 + dice_.below(6); count > 0; --count) {
      world_.print(name, has_poison_ && !is_calm_ && dice_.chance(0.02) ? "poison" : "\"ok\"");
      if (dice_.chance(0.1)) world_.print(name, " ");
    }
  }

  void give_order(const std::string& name) {
    using enum Watch::Verb;
    world_.order(std::array{start, start, start, stop, stop, restart}.at(dice_.below(6)), name);
  }

  void end_child(const std::string& name) {
    if (FakeChild* child = world_.child(name)) child->exit(static_cast<int>(dice_.below(2)));
  }

  void end_pillion() {
    if (!has_restarts_) return;
    const std::string which = some_pillion();
    dice_.chance(0.4) ? world_.terminate(which) : world_.kill(which, dice_.below(3));
  }

  void cut_link(const std::string& name) {
    if (has_cuts_ && dice_.chance(0.5)) world_.cut_link(name);
  }

  /// Adds, removes or changes the process. While Pillion is down, the next one finds the change.
  void edit_settings(const std::string& name) {
    if (!has_reloads_ || !is(Layout::project)) return;
    std::vector<config::Process>& specs = world_.specs;
    const auto found = std::ranges::find(specs, name, &config::Process::name);
    if (found == specs.end()) {
      specs.push_back(draw_spec(name));
    } else if (specs.size() > 1 && dice_.chance(0.5)) {
      world_.say("{} is taken out of the settings", name);
      specs.erase(found);
      for (config::Process& spec : specs) std::erase(spec.after, name);
    } else {
      *found = draw_spec(name);
    }
    world_.reload();
  }

  void disturb_core() {
    if (!has_resets_ || dice_.chance(0.3)) {
      world_.say("Core goes down");
      outage_ends_ = world_.clock.now() + (3 * dice_.some_time());
    } else if (dice_.chance(0.3)) {
      world_.say("Core is backed up");
      backup_ = world_.network.core.database;
    } else {
      world_.restore_core(backup_);
    }
  }

  void disturb_host(const std::string& name) {
    if (has_full_disk_ && dice_.chance(0.7)) {
      world_.is_disk_full = !world_.is_disk_full;
      world_.say("the disk is full: {}", world_.is_disk_full);
    } else if (world_.missing_programs.erase(name) == 0 && dice_.chance(0.5)) {
      world_.missing_programs.insert(name);
    }
  }

  /// The faults pause, and all must come right.
  void calm_down(const std::function<void()>& then = {}) {
    is_calm_ = true;
    world_.missing_programs.clear();
    world_.is_disk_full = false;
    world_.settle();
    if (then && is_unbroken()) {
      then();
      world_.settle();
    }
    is_calm_ = false;
  }

  /// A run that Core did not start, with nothing to keep it from its own execution.
  void start_in_peace(const std::string& name) {
    calm_down([&] {
      end_child(name);
      world_.clock.advance(Watch::few_beats);
      world_.boot_all();
      if (!world_.child(name)) world_.order(Watch::Verb::start, name);
      print(name);
      world_.clock.advance(dice_.some_time());
      if (dice_.chance(0.5)) end_child(name);
    });
  }

  /// Whatever has happened, every process still obeys Core and has its lines stored.
  void end() {
    const auto for_each_process = [this](const auto& act) {
      calm_down([&] {
        for (const config::Process& spec : world_.specs) act(spec.name);
      });
    };

    for_each_process([this](const std::string& name) { world_.press_start(name); });
    for_each_process([this](const std::string& name) { world_.press_stop(name); });
    for_each_process([this](const std::string& name) { world_.press_start(name); });
    is_calm_ = true;
    for (const std::string& name : names_) print(name);
    world_.conclude();
  }

  Dice dice_;
  World world_;
  std::vector<std::string> names_;

  // Each seed has only some kinds of fault. Those that call for a waiver are rare.
  double fault_rate_ = std::array{0.0, 0.1, 0.4}.at(dice_.below(3));
  bool has_restarts_ = dice_.chance(0.7);
  bool has_reloads_ = dice_.chance(0.6);
  bool has_starts_ = !is(Layout::cron) || dice_.chance(0.25);  // They cross its requests for a runId.
  bool has_cuts_ = dice_.chance(0.15);
  bool has_poison_ = dice_.chance(0.2);
  bool has_full_disk_ = dice_.chance(0.05);
  bool has_resets_ = dice_.chance(0.02);

  /// Kills a Pillion just after a spawn, while the news of that is on its way to the disk or over the link.
  Timer ambush_{world_.clock, [this] {
                  if (!is_calm_) world_.kill(some_pillion(), dice_.below(3));
                }};
  bool is_calm_ = false;
  Instant outage_ends_{};
  sandbox::CoreModel::Database backup_;
};

}  // namespace

Ending play(std::uint64_t seed, bool keeps_transcript) { return Story(seed, keeps_transcript).play(); }

}  // namespace pillion::test
