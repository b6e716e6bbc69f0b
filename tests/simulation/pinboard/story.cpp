#include "simulation/pinboard/story.hpp"

#include <deque>

#include "base/log.hpp"
#include "support/fake_fleet.hpp"

namespace pillion::test {
namespace {

constexpr std::size_t id_count = 8;
constexpr Duration troubled_time = 120s;
constexpr Duration recovery_time = 150s;

void replace_in(std::string& text, std::string_view old, std::string_view with) {
  if (const auto at = text.find(old); at != std::string::npos) text.replace(at, old.size(), with);
}

class Story {
 public:
  Story(std::uint64_t seed, PlantedBug bug, bool narrate)
      : clock_(seed), model_(seed), agenda_(clock_), bug_(bug), narrate_(narrate), began_(clock_.now()) {
    log::configure({.threshold = narrate ? log::Level::debug : log::Level::error,
                    .sink = [this](log::Level, std::string_view line) { tell("  {}", trim(line)); }});
    model_.options.renewal_endpoint = !happens(0.05);
    for (std::size_t count = 2 + pick(2); count > 0; --count) add_worker();
  }
  Story(const Story&) = delete;
  Story& operator=(const Story&) = delete;
  ~Story() { log::configure({}); }

  Outcome run() {
    repeat(1200ms, [this] { send_request(any_id()); });
    repeat(10s, [this] { cause_trouble(nodes_[pick(nodes_.size())]); });
    clock_.advance(troubled_time);
    calm_ = true;
    tell("the faults end");
    clock_.advance(recovery_time);
    check_recovery();
    return std::move(outcome_);
  }

 private:
  /// A worker, and what is wrong with its surroundings until when.
  struct Node {
    Node(FakeScheduler& clock, sandbox::PinboardModel& model, std::string name)
        : worker(clock, model, std::move(name)) {}

    FakeWorker worker;
    Instant calls_lost_until{};
    Instant replies_lost_until{};
    Instant flaky_until{};
    Instant drained_until{};
    bool is_leaving = false;
  };

  bool happens(double odds) { return clock_.chance() < odds; }
  std::size_t pick(std::size_t count) {
    return static_cast<std::size_t>(clock_.chance() * static_cast<double>(count));
  }
  Duration up_to(Duration most) { return std::chrono::duration_cast<Duration>(most * clock_.chance()); }
  std::string any_id() { return format("id{}", pick(id_count)); }

  template <typename... Args>
  void tell(fmt::format_string<const Args&...> pattern, const Args&... args) {
    if (!narrate_) return;
    outcome_.story +=
        format("{:8.3f} {}\n", to_seconds(clock_.now() - began_), pillion::format(pattern, args...));
  }

  void violate(std::string rule) {
    tell("VIOLATION: {}", rule);
    if (outcome_.violation.empty()) outcome_.violation = std::move(rule);
  }

  void repeat(Duration longest_gap, const std::function<void()>& action) {
    agenda_.after(up_to(longest_gap), [=, this] {
      if (calm_) return;
      action();
      repeat(longest_gap, action);
    });
  }

  std::optional<Duration> passage(const Node& node, Instant lost_until) {
    const bool flaky = clock_.now() < node.flaky_until;
    if (clock_.now() < lost_until || (flaky && happens(0.35))) return std::nullopt;
    return up_to(flaky && happens(0.4) ? 12s : 30ms);
  }

  void add_worker() {
    Node& node = nodes_.emplace_back(clock_, model_, format("w{}", nodes_.size()));
    FakeWorker& worker = node.worker;
    worker.spec.instances = happens(0.35) ? config::Instances::per_id : config::Instances::shared;
    worker.spec.idle_timeout = 2s + up_to(40s);
    worker.spec.stop_timeout = 25s;
    if (happens(0.5)) worker.spec.evict = config::Command{{"evict"}};
    if (happens(0.5)) worker.link_latency = up_to(40ms);
    if (happens(0.6)) worker.state_dir.emplace();
    if (!worker.spec.is_per_id()) worker.spec.replicas = 1 + static_cast<unsigned>(pick(3));
    worker.settings.capacity = id_count;
    tell("{}: {} of {}, {} hook, {}, {} state directory", worker.name, worker.spec.replicas,
         worker.spec.instances == config::Instances::per_id ? "per-id" : "shared",
         worker.spec.evict ? "a" : "no", worker.link_latency ? "behind a link" : "in one process",
         worker.state_dir ? "a" : "no");

    worker.registry.outward = [this, &node] { return passage(node, node.calls_lost_until); };
    worker.registry.back = [this, &node] { return passage(node, node.replies_lost_until); };
    worker.registry.resets = happens(0.5);
    worker.port_check = [this] { return FakeLauncher::Answer{.delay = up_to(400ms)}; };
    worker.evict_hook = [this]() -> FakeLauncher::Answer {
      if (happens(0.05)) return {fail("refused"), up_to(100ms)};
      return {.delay = up_to(happens(0.1) ? 20s : 100ms)};
    };
    worker.launcher.on_launch = [this, &worker](FakeChild& child) {
      child.stop_delay = happens(0.3) ? std::nullopt : std::optional(up_to(happens(0.3) ? 20s : 200ms));
      if (const auto id = FakeWorker::id_of(child.instance); !id.empty()) check_alone(worker, id);
    };
    worker.on_served = [this, &worker](const std::string& id) { check_alone(worker, id); };
    plant_bug(worker);
    worker.boot();
  }

  void plant_bug(FakeWorker& worker) {
    const auto rewrite = [&](std::string_view old, std::string_view with) {
      worker.registry.tamper = [=](http::Response& reply) { replace_in(reply.body, old, with); };
    };
    switch (bug_) {
      case PlantedBug::none: return;
      case PlantedBug::trusts_a_longer_lease: return rewrite("15000", "20000");
      case PlantedBug::ignores_duplicates: return rewrite("duplicates", "unread");
      case PlantedBug::ignores_drain_deadlines: return rewrite("drainDeadline", "unread");
      case PlantedBug::takes_ids_for_any_session: worker.settings.require_secret = false; return;
      case PlantedBug::hook_lies:
        worker.launcher.on_call = [](const auto&, const auto&) { return FakeLauncher::Answer{}; };
        return;
      case PlantedBug::spawns_twice: return spawn_twice(worker);
    }
  }

  /// Each child gets a twin, which is gone before its id could move. So no two workers ever share an id.
  static void spawn_twice(FakeWorker& worker) {
    FakeLauncher& launcher = worker.launcher;
    launcher.on_launch = [&launcher, usual = launcher.on_launch, is_twin = false](FakeChild& child) mutable {
      usual(child);
      if (is_twin) return;
      is_twin = true;
      std::ignore = launcher.launch(child.spec, child.instance, *child.output, {});
      is_twin = false;
    };
  }

  /// An id only comes alive by a request or a launch, so checking at those moments misses no overlap.
  void check_alone(const FakeWorker& worker, const std::string& id) {
    const FakeWorker* before = std::exchange(last_home_[id], &worker);
    if (before != &worker) tell("{} comes alive on {}", id, worker.name);
    if (before && before != &worker) ++outcome_.moves;
    if (worker.children_with(id) > 1) violate(format("{} is alive in two children of {}", id, worker.name));
    for (const Node& other : nodes_) {
      // Renewal by registering again is a stated exception.
      excused_ = excused_ || (other.worker.agent && other.worker.agent->health().renews_by_registering);
    }
    for (const Node& other : nodes_) {
      if (&other.worker == &worker || excused_ || !other.worker.has_alive(id)) continue;
      violate(format("{} is alive on {} and on {}", id, other.worker.name, worker.name));
    }
  }

  Node& node_of(const sandbox::Session& session) {
    return *std::ranges::find(nodes_, session.worker.client_id,
                              [](const Node& node) { return node.worker.name; });
  }

  void send_request(const std::string& id) {
    const auto session = model_.place("/threads", id, clock_.now());
    if (!session) return;
    Node& node = node_of(**session);
    const auto delay = passage(node, node.replies_lost_until);
    if (!delay) return;
    const std::string secret = bug_ == PlantedBug::takes_ids_for_any_session ? "" : (*session)->worker.secret;
    agenda_.after(*delay, [this, &node, id, secret] {
      if (!node.worker.agent) return;
      const auto exchange = node.worker.receive("/threads/" + id, secret);
      exchange->is_stream = happens(0.2);
      agenda_.after(up_to(exchange->is_stream ? 30s : 500ms), [exchange] { exchange->finish(); });
    });
  }

  void cause_trouble(Node& node) {
    const Duration length = up_to(30s);
    const Instant until = clock_.now() + length;
    const auto say = [&](std::string_view what) {
      tell("{}: {} ({})", node.worker.name, what, format_duration(length));
    };
    if (happens(0.3)) node.flaky_until = until;  // Troubles are worst in pairs.
    switch (pick(node.is_leaving ? 4 : 8)) {
      case 0: node.calls_lost_until = until; return say("its calls are lost");
      case 1: node.replies_lost_until = until; return say("nothing from Pinboard reaches it");
      case 2: node.flaky_until = until; return say("messages are lost or late");
      case 3: return say(drain_by_operator(node, length));
      case 4: return say(upset_process(node.worker, length));
      case 5: return say(change_copies(node.worker, length));
      case 6: return say(redeploy(node, length));
      default: return say(crash(node, length));
    }
  }

  std::string_view drain_by_operator(Node& node, Duration length) {
    if (clock_.now() <= node.drained_until) return "is drained already";
    // A deadline shorter than the lease is a stated exception: the worker may never hear of it.
    const auto deadline = happens(0.7) ? std::optional(clock_.now() + 15s + up_to(5s)) : std::nullopt;
    model_.drain(node.worker.name, deadline);
    node.drained_until = clock_.now() + length;
    agenda_.after(length, [this, &node] { model_.undrain(node.worker.name); });
    return deadline ? "an operator drains it with a deadline" : "an operator drains it";
  }

  std::string_view upset_process(FakeWorker& worker, Duration length) {
    if (!worker.agent) return "is down already";
    switch (pick(4)) {
      case 0:
        if (!worker.launcher.children.empty()) worker.launcher.last().exit(1);
        return "a child crashes";
      case 1: worker.unit->restart("asked to", 0); return "a graceful restart";
      case 2:
        worker.unit->order(supervise::Want::stop, supervise::Origin::core);
        agenda_.after(length, [this, &worker] { start_when_stopped(worker); });
        return "a stop from Core";
      default:
        worker.agent->drain([] {});
        agenda_.after(length, [&worker] {
          if (worker.agent) worker.agent->resume();
        });
        return "pillion drain";
    }
  }

  std::string_view change_copies(FakeWorker& worker, Duration length) {
    if (!worker.agent || worker.spec.is_per_id()) return "has no copies to change";
    const auto copy = 1 + static_cast<unsigned>(pick(3));
    switch (pick(3)) {
      case 0: worker.unit->scale(copy); return "is scaled";
      case 1: worker.unit->restart("asked to", copy); return "one copy is restarted";
      default:
        worker.unit->set_stopped(copy, true);
        agenda_.after(length, [&worker] {
          if (worker.unit) worker.unit->set_stopped(0, false);
        });
        return "one copy is stopped";
    }
  }

  std::string_view redeploy(Node& node, Duration length) {
    FakeWorker& worker = node.worker;
    if (!worker.agent) return "is down already";
    node.is_leaving = true;
    worker.shut_down(happens(0.8) ? std::optional(60s) : std::nullopt);
    if (happens(0.2)) {
      agenda_.after(up_to(12s), [&node] {
        if (node.is_leaving) node.worker.unit->exit_by(std::nullopt);
      });
    }
    boot_when_gone(node, happens(0.7) ? length / 20 : length);
    return "is told to leave, and comes back after at most";
  }

  void boot_when_gone(Node& node, Duration pause) {
    agenda_.after(100ms, [this, &node, pause] {
      const supervise::Unit& unit = *node.worker.unit;
      if (unit.gate() != supervise::Gate::closed || unit.status().run.is_under_way())
        return boot_when_gone(node, pause);
      node.is_leaving = false;
      node.worker.crash();
      agenda_.after(pause, [&node] { node.worker.boot(); });
    });
  }

  void start_when_stopped(FakeWorker& worker) {
    if (!worker.unit) return;
    if (worker.unit->may_start()) return worker.unit->order(supervise::Want::run, supervise::Origin::core);
    agenda_.after(1s, [this, &worker] { start_when_stopped(worker); });
  }

  std::string_view crash(Node& node, Duration length) {
    FakeWorker& worker = node.worker;
    if (!worker.agent) return "is down already";
    if (!worker.link_latency || happens(0.3)) {
      worker.crash();
      agenda_.after(length, [&worker] { worker.boot(); });
      return "it is killed with its children";
    }
    worker.crash_agent();
    agenda_.after(happens(0.5) ? length : length / 10, [this, &node] {
      // The ids then pass to a session that nobody knows, and the next call gets them back as duplicates.
      if (happens(0.3)) node.replies_lost_until = clock_.now() + 200ms;
      node.worker.boot_agent();
    });
    return "its sidecar is killed, for at most";
  }

  void check_recovery() {
    for (const Node& node : nodes_) {
      const pinboard::Health health = node.worker.agent->health();
      if (!health.registered || (health.phase != pinboard::Phase::serving && health.ids < id_count)) {
        violate(format("{} ends {}: {}", node.worker.name, name_of(health.phase), health.last_error));
      }
    }
    for (std::size_t index = 0; index < id_count; ++index) {
      const std::string id = format("id{}", index);
      // When renewing by registering again, an id placed just now may be a duplicate and restart the child.
      const bool served = is_served(id) || (excused_ && is_served(id));
      if (!served) violate(id + " is not served in the end");
    }
  }

  bool is_served(const std::string& id) {
    const auto session = model_.place("/threads", id, clock_.now());
    const auto exchange =
        session ? node_of(**session).worker.receive("/threads/" + id, (*session)->worker.secret) : nullptr;
    clock_.advance(1s);
    if (!exchange || exchange->port == 0) clock_.advance(30s);  // A child may be on its way out.
    if (exchange) exchange->finish();
    return exchange && exchange->port != 0;
  }

  FakeScheduler clock_;
  sandbox::PinboardModel model_;
  std::deque<Node> nodes_;
  Agenda agenda_;
  PlantedBug bug_;
  bool narrate_;
  Instant began_;
  bool calm_ = false;
  bool excused_ = false;
  std::map<std::string, const FakeWorker*> last_home_;
  Outcome outcome_;
};

}  // namespace

Outcome run_story(std::uint64_t seed, PlantedBug bug, bool narrate) {
  return Story(seed, bug, narrate).run();
}

}  // namespace pillion::test
