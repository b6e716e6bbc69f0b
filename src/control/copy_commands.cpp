// The commands that change how many copies of a process run, or which.
#include <algorithm>

#include "config/replicas.hpp"
#include "control/commands.hpp"

namespace pillion::control {

void Commands::start_copy(const Target& target, const Answer& answer) {
  const std::string name = target.process.spec().name;
  if (target.process.status().state != supervise::State::running)
    return answer(fail("{} is not running; `pillion start {}` starts all its copies", name, name));
  if (supervisor_.shutting_down()) return answer(fail("Pillion is shutting down"));
  const auto check = [this, name, copy = target.copy,
                      asked_at = scheduler_.now()](const supervise::Process* found) {
    // A shim has yet to hear of it.
    const auto is_at_rest = [&](const supervise::ReplicaStatus* one) {
      const bool has_ended = one->phase == supervise::Phase::idle || one->phase == supervise::Phase::failed;
      return one->copy == copy && (one->stopped || (has_ended && one->since < asked_at));
    };
    return found && std::ranges::any_of(found->copies(), is_at_rest)
               ? std::nullopt
               : outcome_of_start(found, name, copy, copy);
  };
  await(name, check, answer);
  target.process.set_stopped(target.copy, false);
}

void Commands::stop_copy(const Target& target, const Answer& answer) {
  const std::string name = target.process.spec().name;
  const auto check = [title = format("{}.{}", name, target.copy),
                      copy = target.copy](const supervise::Process* found) -> Outcome {
    const auto lives = [copy](const supervise::ReplicaStatus* one) {
      return one->copy == copy && (one->pid || !one->stopped);
    };
    return found && std::ranges::any_of(found->copies(), lives) ? Outcome() : title + " stopped";
  };
  if (target.process.copies().empty()) return answer(format("{}.{} was not running", name, target.copy));
  await(name, check, answer);
  target.process.set_stopped(target.copy, true);
}

Result<> Commands::check_scale(const supervise::Process& process, unsigned count) const {
  const config::Process& spec = process.latest_spec();
  if (supervisor_.shutting_down()) return fail("Pillion is shutting down");
  if (Result<> fits = config::check_count(spec, count); !fits) return fits;
  // Every entry of a Procfile is given a port, whether it listens or not.
  if (spec.from_procfile) return {};
  config::PortRange added = config::ports_of(spec, count);
  added.first = config::ports_of(spec, std::max(process.status().copies, 1U)).end;
  const auto takes = [&](const std::optional<HostPort>& address) {
    return address && added.overlaps({address->port, address->port + 1U});
  };
  const config::Config& config = supervisor_.config;
  if (takes(config.admin_listen) || (config.pinboard && takes(config.pinboard->listen)))
    return fail("a new copy would need a port of Pillion's own");
  for (const supervise::Process* other : supervisor_.processes()) {
    const config::Process& its = other->latest_spec();
    if (takes(its.expose) ||
        (other != &process && added.overlaps(config::ports_of(its, other->status().copies))))
      return fail("a new copy would need a port that {} has", its.name);
  }
  return {};
}

void Commands::scale(const Target& target, unsigned count, const Answer& answer) {
  supervise::Process& process = target.process;
  const std::string name = process.spec().name;
  if (target.copy != 0) return answer(fail("name the process, not a copy: {}={}", name, count));
  if (const Result<> allowed = check_scale(process, count); !allowed)
    return answer(fail("{} was not scaled: {}", name, allowed.error().message));
  const unsigned before = process.status().copies;
  process.scale(count);
  const auto check = [this, name, count, before, was_seen = process.status().copies == count](
                         const supervise::Process* found) mutable -> Outcome {
    if (!found) return fail("{} was removed by a reload", name);
    const supervise::Status& status = found->status();
    const bool is_served = status.run.stage == supervise::Run::Stage::serving;
    if (found->spec().is_job() || !status.run.is_under_way() ||
        status.run.stage == supervise::Run::Stage::waiting)
      return format("{} has {} from its next start", name, copies_counted(count));
    if (status.copies != count) return was_seen ? Outcome(fail("{} was scaled again", name)) : std::nullopt;
    was_seen = true;
    if (status.has_no_copy() && found->copies().size() == count)
      return format("{} has {}", name, copies_counted(count));
    const Outcome started = outcome_of_start(found, name, before + 1);
    return is_served && started && *started ? format("{} has {}", name, copies_counted(count)) : started;
  };
  await(name, check, answer);
}

}  // namespace pillion::control
