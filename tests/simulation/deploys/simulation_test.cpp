// The real Table and Router under steady requests, through restarts, reloads, scaling and broken releases.
// PILLION_SEEDS=N runs that many stories. PILLION_SEED=N replays one and prints it.
#include <doctest/doctest.h>

#include "routing/router.hpp"
#include "supervise/table.hpp"
#include "support/agenda.hpp"
#include "support/captured_log.hpp"
#include "support/fake_exchange.hpp"
#include "support/fake_launcher.hpp"
#include "support/fake_output.hpp"
#include "support/fake_scheduler.hpp"
#include "support/seeds.hpp"

namespace pillion::test {
namespace {

constexpr Duration drain_timeout = 15s;
constexpr Duration slowest_request = 4s;

enum class PlantedBug { none, does_not_drain, takes_a_timeout_for_ready };

class Story {
 public:
  Story(std::uint64_t seed, PlantedBug bug) : clock_(seed), bug_(bug) {
    spec_.replicas = 1 + pick(3);
    if (happens(0.5)) spec_.replace = config::Replace::start_first;
    has_slow_requests_ = happens(0.5);
    context_.expose_drain_timeout = bug == PlantedBug::does_not_drain ? 0s : drain_timeout;
    launcher_.on_launch = [this](FakeChild& child) { on_launch(child); };
    launcher_.on_call = [this](const config::Action&, const supervise::Instance& instance) {
      const bool passes = listens(instance.port) || bug_ == PlantedBug::takes_a_timeout_for_ready;
      return FakeLauncher::Answer{passes ? Result<>() : fail("refused")};
    };
    table_.apply({spec_});
    router_.follow(&process());
    tell(format("{} copies, {}", spec_.replicas, name_of(spec_.replace)));
  }
  Story(const Story&) = delete;
  Story& operator=(const Story&) = delete;
  ~Story() { router_.follow(nullptr); }

  /// The first rule that was broken, if any.
  std::string run() {
    clock_.advance(3s);
    repeat(200ms, [this] { send_request(); });
    repeat(8s, [this] { act(); });
    clock_.advance(100s);
    is_calm_ = true;
    release(Release::sound);
    clock_.advance(150s);
    check_end();
    return violation_;
  }

  std::string text;

 private:
  enum class Release { sound, dies, never_listens };

  bool happens(double odds) { return clock_.chance() < odds; }
  unsigned pick(unsigned count) { return static_cast<unsigned>(clock_.chance() * count); }
  Duration up_to(Duration most) { return std::chrono::duration_cast<Duration>(most * clock_.chance()); }
  supervise::Process& process() { return *table_.find("web"); }
  bool is_start_first() const { return spec_.replace == config::Replace::start_first; }

  void tell(const std::string& event) {
    text += format("{:8.3f} {}\n", to_seconds(clock_.now().time_since_epoch() - 1h), event);
  }

  void require(bool holds, const std::string& rule) {
    if (holds || !violation_.empty()) return;
    violation_ = rule;
    tell("VIOLATION: " + rule);
  }

  void repeat(Duration longest_gap, const std::function<void()>& action) {
    agenda_.after(up_to(longest_gap), [=, this] {
      if (is_calm_) return;
      action();
      repeat(longest_gap, action);
    });
  }

  void on_launch(FakeChild& child) {
    const auto release = static_cast<Release>(parse_integer<int>(child.spec.env.at("KIND")).value());
    tell(format("copy {} of release {} is spawned on {}", child.instance.copy, child.spec.env.at("RELEASE"),
                child.instance.port));
    child.stop_delay = up_to(happens(0.2) ? 2s : 5ms);
    if (release == Release::dies) child.exit(1, up_to(2s));
    children_[child.instance.port] = {&child,
                                      release == Release::sound ? clock_.now() + up_to(2s) : Instant::max()};
    const auto twins = std::ranges::count_if(launcher_.children, [&](const auto& other) {
      return other->alive && other->instance.copy == child.instance.copy;
    });
    require(twins <= (is_start_first() ? 2 : 1), "a copy has too many children");
  }

  /// As a server that dies at once on its stop signal.
  bool listens(std::uint16_t port) const {
    const auto& [child, from] = children_.at(port);
    return child->running && child->signals.empty() && clock_.now() >= from;
  }

  void send_request() {
    const auto request = std::make_shared<FakeExchange>("/", "");
    const Duration length = up_to(has_slow_requests_ && happens(0.2) ? slowest_request : 50ms);
    request->on_forward = [this, length, &sent = *request, weak = std::weak_ptr(request)] {
      require(listens(sent.port), "a request went to a child that does not listen");
      agenda_.after(length, [this, held = weak.lock()] {
        require(listens(held->port), "a child was stopped under a request");
        held->finish();
      });
    };
    agenda_.after(
        routing::Router::longest_wait + slowest_request + 1s, [this, request, sent_at = clock_.now()] {
          require(!request->open(), "a request was never answered");
          // With stop-first, a broken release does take down the only copy that there may be.
          const bool is_excused = !is_start_first() && broken_until_ + 40s > sent_at;
          require(request->answer.status == 0 || is_excused, "a request failed: " + request->answer.body);
        });
    request->arrive_at(router_);
  }

  void act() {
    const unsigned copies = process().status().copies;
    switch (pick(4)) {
      case 0: tell("restart"); return process().restart("asked to", 0);
      case 1: tell("restart of one copy"); return process().restart("asked to", 1 + pick(copies));
      case 2: {
        // A new copy has the latest release, and scaling down could leave only such a one.
        if (kind_ != Release::sound) return;
        const unsigned count = 1 + pick(4);
        tell(format("scale to {}", count));
        return process().scale(count);
      }
      default:
        return release(happens(0.7) || !process().status().all_ready ? Release::sound
                                                                     : static_cast<Release>(1 + pick(2)));
    }
  }

  void release(Release kind) {
    if (kind_ != Release::sound || kind != Release::sound)
      broken_until_ = kind == Release::sound ? clock_.now() : Instant::max() - 1h;
    kind_ = kind;
    spec_.env = {{"KIND", std::to_string(std::to_underlying(kind))},
                 {"RELEASE", std::to_string(++releases_)}};
    tell(format("release {}, of kind {}", releases_, std::to_underlying(kind)));
    table_.apply({spec_});
  }

  void check_end() {
    const supervise::Status& status = process().status();
    require(status.all_ready && status.restart_error.empty(), "it does not end ready: " + status.detail);
    require(launcher_.alive() == status.copies, "there is not one child for each copy");
    for (const auto& child : launcher_.children)
      require(!child->alive || child->spec.env == spec_.env, "a child of an old release is left");
  }

  CapturedLog log_;
  FakeScheduler clock_;
  PlantedBug bug_;
  FakeLauncher launcher_{clock_};
  FakeOutput output_;
  supervise::Context context_{clock_, launcher_};
  config::Process spec_{.name = "web",
                        .restart = config::Restart::on_failure,
                        .env = {{"KIND", "0"}, {"RELEASE", "0"}},
                        .expose = HostPort{"", 80},
                        .start_timeout = 5s};
  supervise::Table table_{
      context_,
      {.output = [this](const config::Process&) -> logs::Output& { return output_; },
       .checkpoint = [](const std::string&) { return std::make_shared<state::Checkpoint>(); },
       .forget = [](const std::string&) {}}};
  routing::Router router_{clock_, {supervise::Proxy::expose, drain_timeout, [](std::uint16_t) {}}};
  Agenda agenda_{clock_};
  std::map<std::uint16_t, std::pair<FakeChild*, Instant>> children_;  ///< By port, with when each listens.
  Release kind_ = Release::sound;
  unsigned releases_ = 0;
  Instant broken_until_{};
  bool has_slow_requests_ = false;
  bool is_calm_ = false;
  std::string violation_;
};

TEST_CASE(
    "no request fails through restarts, reloads and scaling, nor with start-first through a broken release") {
  const auto only = number_in("PILLION_SEED");
  for (std::uint64_t seed = only.value_or(1); seed <= only.value_or(number_in("PILLION_SEEDS").value_or(200));
       ++seed) {
    Story story(seed, PlantedBug::none);
    const std::string violation = story.run();
    if (only) MESSAGE(story.text);
    if (!violation.empty()) FAIL("PILLION_SEED=", seed, ": ", violation, "\n", story.text);
  }
}

TEST_CASE("planted bugs in a deploy are caught") {
  const auto is_caught = [](PlantedBug bug, std::string_view rule) {
    for (std::uint64_t seed = 1; seed <= 50; ++seed) {
      if (Story(seed, bug).run().contains(rule)) return true;
    }
    return false;
  };
  CHECK(is_caught(PlantedBug::does_not_drain, "stopped under a request"));
  CHECK(is_caught(PlantedBug::takes_a_timeout_for_ready, "does not listen"));
}

}  // namespace
}  // namespace pillion::test
