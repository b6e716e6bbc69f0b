#include "supervise/replica.hpp"

#include <utility>

#include "base/log.hpp"
#include "base/overloaded.hpp"
#include "base/shortage.hpp"
#include "config/parse.hpp"

namespace pillion::supervise {
namespace {

bool is_held_by_stranger(const Result<>& port) { return !port && !is_shortage(port.error().code); }

}  // namespace

Replica::Replica(Context& context, logs::Output& output, std::string name, std::string key, Instance instance,
                 std::function<void()> changed)
    : context_(context),
      output_(output),
      instance_(std::move(instance)),
      name_(std::move(name)),
      changed_(std::move(changed)),
      lifecycle_(std::move(key), instance_.copy),
      timer_(context.scheduler, [this] { handle([this] { lifecycle_.tick(now()); }); }) {}

void Replica::decide(const Decision& decision) {
  // Each step apart, so that a want of memory in one leaves the others done.
  contain([&] { decision(lifecycle_, now()); });
  carry_out_effects();
  // A hook may have more to do after the child has gone, and the stop lasts until both are over.
  if (tree_is_gone_ && !stop_hook_) {
    tree_is_gone_ = false;
    child_.reset();
    port_ = {};
    contain([this] { lifecycle_.gone(now()); });
    carry_out_effects();
  }
  contain([this] { timer_.at(lifecycle_.deadline()); });
  contain([this] { adjust_probes(); });
}

void Replica::handle(const std::function<void()>& event) {
  const auto glance = [this] {
    const ReplicaState& is = state();
    return std::tuple(is.phase, is.ready, is.pid, is.stuck, is.exit_code,
                      std::hash<std::string>()(is.detail));
  };
  const auto before = glance();
  decide([&](Lifecycle&, Instant) { event(); });
  if (glance() != before) changed_();
}

void Replica::carry_out_effects() {
  const Overloaded carry_out{
      [this](Lifecycle::CallStopHook) { call_stop_hook(); },
      [this](Lifecycle::Terminate) {
        if (const int number = context_.stop_signal.value_or(spec().stop_signal)) child_->terminate(number);
      },
      [this](Lifecycle::Kill) {
        child_->kill();
        stop_hook_.reset();
      },
      [this](const Lifecycle::Note& note) { tell(note.tone, note.text, state().unspawnable); },
      [this](const Failure& failure) { context_.on_failure(name_, failure); },
  };
  for (auto effects = lifecycle_.take_effects(); !effects.empty(); effects = lifecycle_.take_effects()) {
    for (const auto& effect : effects) contain([&] { std::visit(carry_out, effect); });
  }
}

void add_note(const Context& context, logs::Output& output, std::string_view name, Lifecycle::Tone tone,
              const std::string& line, bool is_final) {
  output.note(tone == Lifecycle::Tone::plain ? logs::Source::out : logs::Source::err, line);
  if (tone == Lifecycle::Tone::trouble && context.diagnose_trouble)
    log::write(is_final ? log::Level::error : log::Level::warning, format("{}: {}", name, line));
}

void Replica::tell(Lifecycle::Tone tone, const std::string& text, bool is_final) {
  add_note(context_, output_, name_, tone,
           instance_.label.empty() ? text : format("[{}] {}", instance_.label, text), is_final);
}

void Replica::relabel(std::string label) {
  if (label == instance_.label) return;
  instance_.label = std::move(label);
  if (child_) child_->relabel(instance_.label);
}

void Replica::spawn(const Lifecycle::Spec& spec, std::uint64_t serial) {
  Result<std::unique_ptr<Child>> child = std::unexpected(Error{"out of memory", ENOMEM});
  contain([&] { child = launch(*spec); });
  decide([&](Lifecycle& lifecycle, Instant now) {
    if (!child) {
      lifecycle.spawn_failed(now, child.error(), context_.scheduler.chance(), !spec->schedule.empty());
      if (is_shortage(child.error().code))
        say_shortage({format("{}: {}", name_, child.error().message), child.error().code});
      return;
    }
    child_ = std::move(*child);
    lifecycle.spawned(now, spec, child_->pid(), instance_.port, serial);
    child_->is_loading() ? lifecycle.loading() : lifecycle.loaded({}, !readiness_probe());
    if (const Result<> port = spec->port ? check_own_port() : Result<>(); is_held_by_stranger(port))
      tell(Lifecycle::Tone::trouble, port.error().message);
  });
}

Result<std::unique_ptr<Child>> Replica::launch(const config::Process& spec) {
  const unsigned fixed_port = spec.port ? *spec.port + instance_.copy - 1 : 0;
  if (!std::in_range<std::uint16_t>(fixed_port))
    return fail("its port would be {}, which is none", fixed_port);
  instance_.port = static_cast<std::uint16_t>(fixed_port);
  if (instance_.port == 0 && spec.takes_requests()) {
    auto port = context_.launcher.free_port();
    if (!port) return std::unexpected(port.error());
    port_ = std::move(*port);
    instance_.port = port_.number;
  }
  return context_.launcher.launch(
      spec, instance_, output_,
      {.exited = [this](os::ExitStatus exit) { handle([&] { lifecycle_.exited(now(), exit); }); },
       .gone = [this] { handle([this] { tree_is_gone_ = true; }); },
       .notified = [this] { on_notified(); },
       .replaced = [this] { handle([this] { lifecycle_.replaced(child_->pid()); }); },
       .loaded =
           [this](const Result<>& outcome) {
             handle([&] { lifecycle_.loaded(outcome, !readiness_probe()); });
           }});
}

void Replica::call_stop_hook() {
  if (const Result<> port = check_port_for(*spec().stop); is_held_by_stranger(port))
    return lifecycle_.stop_hook_failed(port.error().message);
  const auto done = [this](Result<> result) {
    handle([this, result = std::move(result)] {
      stop_hook_.reset();
      if (!result) lifecycle_.stop_hook_failed(result.error().message);
    });
  };
  // Half of the time is left for the signal that follows a hook that hangs.
  stop_hook_ = context_.launcher.call(*spec().stop, spec(), instance_, spec().stop_timeout / 2, done);
}

void Replica::on_notified() {
  const Result<> port = check_port_for_readiness(*spec().ready);
  handle([&] { lifecycle_.readiness(now(), is_held_by_stranger(port) ? port : Result<>()); });
}

std::optional<config::Probe> Replica::readiness_probe() const {
  if (spec().ready || !spec().takes_requests()) return spec().ready;
  // Where no other child could serve instead, a request loses nothing by waiting in the backlog.
  const bool has_rival =
      spec().expose || state().standby || (!spec().is_per_id() && !instance_.label.empty());
  return config::Probe{.action = config::TcpAction{"localhost:$PORT", has_rival}};
}

void Replica::adjust_probes() {
  const bool is_ready = state().ready;
  if (state().phase != Phase::alive || child_->is_loading()) {
    ready_.reset();
    live_.reset();
    return;
  }
  if (is_ready && !spec().ready) ready_.reset();  // An open port is looked for once only.
  if (const auto probe = readiness_probe(); !ready_ && !is_ready && probe && probe->action) {
    ready_ = std::make_unique<Prober>(
        context_, *probe, Prober::Purpose::readiness, spec(), instance_,
        [this, probe] { return check_port_for_readiness(*probe); },
        [this](const Result<>& result) { handle([&] { lifecycle_.readiness(now(), result); }); });
  }
  if (!live_ && is_ready && spec().live) {
    live_ = std::make_unique<Prober>(
        context_, *spec().live, Prober::Purpose::liveness, spec(), instance_,
        [this] { return check_port_for(*spec().live->action); },
        [this](const Result<>& result) {
          if (!result) handle([&] { lifecycle_.unhealthy(now(), result.error().message); });
        });
  }
}

/// What would go to the child's port must not reach a stranger's socket there.
Result<> Replica::check_port_for(const config::Action& action) {
  const auto filled = [this](const std::string& text) {
    return config::with_port(text, std::to_string(instance_.port));
  };
  const Overloaded aim{
      [&](const config::HttpAction& http) { return parse_url(filled(http.url)).value_or(Url{}).server; },
      [&](const config::TcpAction& tcp) { return parse_host_port(filled(tcp.address)).value_or(HostPort{}); },
      [&](const config::Command&) { return HostPort{}; },
  };
  if (instance_.port == 0) return {};
  const HostPort where = std::visit(aim, action);
  if (where.port != instance_.port) return {};
  return where.host.empty() ? check_own_port() : child_->check_port(where);
}

/// Requests follow readiness, whatever kind of probe found it.
Result<> Replica::check_port_for_readiness(const config::Probe& probe) {
  if (spec().takes_requests()) return check_own_port();
  return probe.action ? check_port_for(*probe.action) : Result<>();
}

}  // namespace pillion::supervise
