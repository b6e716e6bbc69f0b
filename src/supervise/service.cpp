#include "supervise/service.hpp"

#include <list>
#include <utility>

#include "base/log.hpp"
#include "base/overloaded.hpp"
#include "base/shortage.hpp"
#include "config/parse.hpp"
#include "supervise/lifecycle.hpp"
#include "supervise/prober.hpp"

namespace pillion::supervise {
namespace {

/// Feeds a Lifecycle its events and carries out its effects.
class Service final : public Managed {
 public:
  Service(Context& context, config::Process spec, logs::Output& output, Instance instance)
      : context_(context),
        spec_(std::move(spec)),
        output_(output),
        given_(std::move(instance)),
        lifecycle_(spec_, context.scheduler.now()),
        published_(lifecycle_.status()),
        timer_(context.scheduler, [this] { handle([this](const Moment& at) { lifecycle_.tick(at); }); }) {}

  const config::Process& spec() const override { return spec_; }
  const Status& status() const override { return published_; }
  logs::Lines& lines() override { return output_.lines(); }

  void start(Origin origin, Started started) override {
    auto result = std::make_shared<Result<>>();
    handle([=, this](const Moment& at) { *result = lifecycle_.start(at, origin); },
           [this, result, started = std::move(started)] {
             if (*result && published_.state == State::failed) *result = fail("{}", published_.detail);
             if (started) started(*result);
           });
  }

  void stop(Origin origin) override {
    handle([=, this](const Moment& at) { lifecycle_.stop(at, origin, drain()); });
  }

  void restart(std::string_view reason) override {
    handle([this, why = std::string(reason)](const Moment& at) { lifecycle_.restart(at, why, drain()); });
  }

  void kill(std::string_view reason) override {
    handle([this, why = std::string(reason)](const Moment& at) { lifecycle_.kill(at, why); });
  }

  void drained() override {
    handle([this](const Moment& at) { lifecycle_.drained(at); });
  }

  void wait_for(std::string blocker) override {
    handle([this, blocker = std::move(blocker)](const Moment& at) { lifecycle_.wait_for(at, blocker); });
  }

  void freeze() override {
    handle([this](const Moment&) { lifecycle_.freeze(); });
  }

  void signal(int number) override {
    if (child_) child_->signal(number);
  }

  void reconfigure(config::Process spec) override {
    next_spec_ = std::make_unique<config::Process>(std::move(spec));
    if (!child_) adopt_next_spec();
  }

 private:
  using Moment = Lifecycle::Moment;

  struct Event {
    std::function<void(const Moment&)> apply;
    std::function<void()> afterwards;
  };

  /// One event at a time, each with its effects and its news, however observers call back in.
  void handle(std::function<void(const Moment&)> apply, std::function<void()> afterwards = {}) {
    events_.push_back({std::move(apply), std::move(afterwards)});
    if (events_.size() > 1) return;
    for (; !events_.empty(); events_.pop_front()) {
      // Each apart, so that a want of memory in one step leaves the others done and the queue moving.
      contain([this] { events_.front().apply(moment()); });
      carry_out_effects();
      contain([this] { timer_.at(lifecycle_.deadline()); });
      contain([this] { adjust_probes(); });
      contain([this] {
        if (std::exchange(published_, lifecycle_.status()) != lifecycle_.status()) changed.notify();
      });
      if (events_.front().afterwards) contain(events_.front().afterwards);
    }
  }

  Moment moment() { return {context_.scheduler.now(), context_.scheduler.chance(), lines().end()}; }

  Duration drain() const { return spec_.namespaces.empty() ? Duration::zero() : context_.drain_timeout; }

  void carry_out_effects() {
    const Overloaded carry_out{
        [this](Lifecycle::Spawn) { spawn(); },
        [this](Lifecycle::CallStopHook) { call_stop_hook(); },
        [this](Lifecycle::Terminate) {
          if (const int number = context_.stop_signal.value_or(spec_.stop_signal)) child_->terminate(number);
        },
        [this](Lifecycle::Kill) {
          child_->kill();
          end_stop_hook();
        },
        [this](const Lifecycle::Note& note) { tell(note.tone, note.text); },
    };
    for (auto effects = lifecycle_.take_effects(); !effects.empty(); effects = lifecycle_.take_effects()) {
      for (const auto& effect : effects) contain([&] { std::visit(carry_out, effect); });
    }
  }

  void tell(Lifecycle::Tone tone, const std::string& text) {
    const std::string line = given_.label.empty() ? text : format("[{}] {}", given_.label, text);
    output_.note(tone == Lifecycle::Tone::plain ? logs::Source::out : logs::Source::err, line);
    if (tone == Lifecycle::Tone::trouble && context_.diagnose_trouble) {
      const bool failed = lifecycle_.status().state == State::failed;
      log::write(failed ? log::Level::error : log::Level::warning, format("{}: {}", spec_.name, line));
    }
  }

  void adopt_next_spec() {
    if (next_spec_) spec_ = *std::exchange(next_spec_, nullptr);
  }

  void spawn() {
    Result<std::unique_ptr<Child>> child = std::unexpected(Error{"out of memory", ENOMEM});
    contain([&] { child = launch(); });
    if (!child && is_shortage(child.error().code))
      say_shortage({format("{}: {}", spec_.name, child.error().message), child.error().code});
    if (!child) return lifecycle_.spawn_failed(moment(), child.error());
    child_ = std::move(*child);
    lifecycle_.spawned(moment(), child_->pid(), instance_.port, !readiness_probe() && !child_->is_loading());
    if (child_->is_loading()) lifecycle_.loading();
    if (const Result<> port = spec_.port ? check_own_port() : Result<>();
        !port && !is_shortage(port.error().code)) {
      tell(Lifecycle::Tone::trouble, port.error().message);
    }
  }

  /// What would go to the child's port must not reach a stranger's socket there.
  Result<> check_port_for(const config::Action& action) {
    const auto filled = [this](const std::string& text) {
      return config::with_port(text, std::to_string(instance_.port));
    };
    const Overloaded aim{
        [&](const config::HttpAction& http) { return parse_url(filled(http.url)).value_or(Url{}).server; },
        [&](const config::TcpAction& tcp) {
          return parse_host_port(filled(tcp.address)).value_or(HostPort{});
        },
        [&](const config::Command&) { return HostPort{}; },
    };
    if (instance_.port == 0) return {};
    const HostPort where = std::visit(aim, action);
    if (where.port != instance_.port) return {};
    return where.host.empty() ? check_own_port() : child_->check_port(where);
  }

  Result<> check_own_port() { return child_->check_port({"localhost", instance_.port}); }

  /// Requests follow readiness, whatever kind of probe found it.
  Result<> check_port_for_readiness(const config::Probe& probe) {
    if (!spec_.namespaces.empty()) return check_own_port();
    return probe.action ? check_port_for(*probe.action) : Result<>();
  }

  void on_notified() {
    Result<> verdict = check_port_for_readiness(*spec_.ready);
    if (!verdict && is_shortage(verdict.error().code)) verdict = {};
    handle([this, verdict](const Moment& at) { lifecycle_.readiness(at, verdict); });
  }

  Result<std::unique_ptr<Child>> launch() {
    instance_ = given_;
    if (instance_.port == 0) instance_.port = spec_.port.value_or(0);
    if (instance_.port == 0 && !spec_.namespaces.empty()) {
      auto port = context_.launcher.free_port();
      if (!port) return std::unexpected(port.error());
      port_ = std::move(*port);
      instance_.port = port_.number;
    }
    return context_.launcher.launch(
        spec_, instance_, output_,
        {.exited =
             [this](os::ExitStatus exit) {
               handle([=, this](const Moment& at) { lifecycle_.exited(at, exit); });
             },
         .gone =
             [this] {
               tree_gone_ = true;
               if (!stop_hook_) end_stop_hook();
             },
         .notified = [this] { on_notified(); },
         .replaced = [this] { handle([this](const Moment&) { lifecycle_.replaced(child_->pid()); }); },
         .loaded =
             [this](const Result<>& outcome) {
               handle([this, outcome](const Moment&) { lifecycle_.loaded(outcome, !readiness_probe()); });
             }});
  }

  /// A hook may have more to do after the child has gone, and the stop lasts until both are over.
  void end_stop_hook() {
    stop_hook_.reset();
    if (!std::exchange(tree_gone_, false)) return;
    handle([this](const Moment& at) {
      child_.reset();
      lifecycle_.gone(at);
      adopt_next_spec();
    });
  }

  void call_stop_hook() {
    if (const Result<> port = check_port_for(*spec_.stop); !port && !is_shortage(port.error().code))
      return lifecycle_.stop_hook_failed(port.error().message);
    // Half of the time is left for the signal that follows a hook that hangs.
    stop_hook_ = context_.launcher.call(
        *spec_.stop, spec_, instance_, spec_.stop_timeout / 2, [this](const Result<>& result) {
          end_stop_hook();
          if (result) return;
          handle([this, why = result.error().message](const Moment&) { lifecycle_.stop_hook_failed(why); });
        });
  }

  std::optional<config::Probe> readiness_probe() const {
    if (spec_.ready || spec_.namespaces.empty()) return spec_.ready;
    return config::Probe{.action = config::TcpAction{"localhost:$PORT"}};
  }

  void adjust_probes() {
    const Status& now = lifecycle_.status();
    if (now.phase != Phase::alive || child_->is_loading()) {
      ready_.reset();
      live_.reset();
      return;
    }
    if (now.ready && !spec_.ready) ready_.reset();  // An open port is looked for once only.
    if (const auto probe = readiness_probe(); !ready_ && !now.ready && probe && probe->action) {
      ready_ = std::make_unique<Prober>(
          context_, *probe, Prober::Purpose::readiness, spec_, instance_,
          [this, probe] { return check_port_for_readiness(*probe); },
          [this](const Result<>& result) {
            handle([this, result](const Moment& at) { lifecycle_.readiness(at, result); });
          });
    }
    if (!live_ && now.ready && spec_.live) {
      live_ = std::make_unique<Prober>(
          context_, *spec_.live, Prober::Purpose::liveness, spec_, instance_,
          [this] { return check_port_for(*spec_.live->action); },
          [this](const Result<>& result) { on_liveness(result); });
    }
  }

  void on_liveness(const Result<>& result) {
    if (result) return;
    handle([this, why = result.error().message](const Moment& at) { lifecycle_.unhealthy(at, why); });
  }

  Context& context_;
  config::Process spec_;
  std::unique_ptr<config::Process> next_spec_;  ///< The child is stopped by the rules it was started with.
  logs::Output& output_;
  const Instance given_;
  Instance instance_;
  FreePort port_;
  Lifecycle lifecycle_;
  Status published_;
  std::list<Event> events_;
  Timer timer_;
  std::unique_ptr<Child> child_;
  bool tree_gone_ = false;
  std::unique_ptr<Call> stop_hook_;
  std::unique_ptr<Prober> ready_;
  std::unique_ptr<Prober> live_;
};

}  // namespace

std::unique_ptr<Managed> make_service(Context& context, config::Process spec, logs::Output& output,
                                      Instance instance) {
  return std::make_unique<Service>(context, std::move(spec), output, std::move(instance));
}

}  // namespace pillion::supervise
