// The part of Commands that says how a start, a restart or a reload has gone so far.
#include <algorithm>

#include "control/commands.hpp"
#include "control/report.hpp"
#include "supervise/start_order.hpp"

namespace pillion::control {
namespace {

/// A reload that began then has given it no child to wait for.
bool has_nothing_to_show(const supervise::Status& status, Instant began) {
  using supervise::Phase;
  const bool rests =
      status.run.stopped_by || status.intent.want == supervise::Want::stop || status.run.number == 0;
  const bool failed_before = status.phase == Phase::failed && status.since < began;
  return !status.awaits_start() &&
         (rests || status.has_no_copy() || failed_before || status.phase == Phase::idle);
}

}  // namespace

bool Commands::is_stranded(const supervise::Process& process) const {
  return std::ranges::any_of(process.latest_spec().after, [this](const std::string& name) {
    const supervise::Process* earlier = supervisor_.find(name);
    return earlier && is_over(earlier->status().state) && !earlier->status().awaits_start() &&
           !supervise::obstacle_of(earlier).empty();
  });
}

Commands::Outcome Commands::outcome_of_start(const supervise::Process* process, const std::string& name,
                                             unsigned first, unsigned last) {
  if (!process) return fail("{} was removed by a reload", name);
  const supervise::Status& status = process->status();
  if (status.awaits_start()) return std::nullopt;
  if (status.run.stopped_by == supervise::Origin::pillion)
    return fail("{} was stopped by a reload or the shutdown", name);
  if (status.run.stopped_by)
    return fail("{} was stopped again, by {}", name, name_of(*status.run.stopped_by));
  if (status.run.stage != supervise::Run::Stage::serving || process->spec().is_per_id())
    return outcome_of_child(*process, status, name);

  bool waits = false;
  unsigned running = status.copies;
  for (const supervise::ReplicaStatus* one : process->copies()) {
    waits = waits || one->copy > status.copies;
    running -= one->stopped && one->copy <= status.copies ? 1 : 0;
    if (one->copy > status.copies || one->copy < first || one->copy > last || one->stopped || one->standby)
      continue;
    const Outcome outcome = status.copies == 1
                                ? outcome_of_child(*process, status, name)
                                : outcome_of_child(*process, *one, format("{}.{}", name, one->copy));
    if (outcome && (!*outcome || first == last)) return outcome;
    waits = waits || !outcome;
  }
  if (waits) return std::nullopt;
  if (status.copies == 0) return name + " has no copy; `pillion scale` gives it some";
  if (running == 0) return fail("every copy of {} is stopped; `pillion start {}` starts them", name, name);
  return name + " is running" + (status.copies == 1 ? "" : format(" as {}", copies_counted(running)));
}

Commands::Outcome Commands::outcome_of_child(const supervise::Process& process,
                                             const supervise::ReplicaStatus& child, const std::string& name) {
  using supervise::Phase;
  const Instant now = scheduler_.now();
  const Instant settled_at = child.since + supervise::settle_time_of(process.spec());
  switch (child.phase) {
    case Phase::idle: return format("{} {}", name, child.detail);
    case Phase::failed: return fail("{} failed: {}", name, child.detail);
    case Phase::backoff: return fail("{} keeps failing: {}; see `pillion logs {}`", name, child.detail, name);
    case Phase::draining:
    case Phase::terminating: return std::nullopt;
    case Phase::waiting:
      if (is_stranded(process)) return fail("{} is {}", name, child.detail);
      break;
    case Phase::alive:
      if (!child.ready) break;
      if (now >= settled_at) return name + " is running";
      check_again_by(settled_at);
      return std::nullopt;
  }
  const Instant give_up_at = child.since + process.latest_spec().start_timeout;
  if (now >= give_up_at) {
    return fail("{} is still not ready after {}, and is left to it; see `pillion status`", name,
                format_duration(now - child.since));
  }
  check_again_by(give_up_at);
  return std::nullopt;
}

std::optional<Result<>> Commands::outcome_of_restart(const supervise::Process& process,
                                                     std::uint64_t generation) {
  const supervise::Status& status = process.status();
  if (!status.run.is_under_way() || status.run.stopped_by) return Result<>();
  if (status.run.generation < generation) return std::nullopt;
  const std::string& name = process.spec().name;
  const bool is_start_first = process.latest_spec().replace == config::Replace::start_first;
  if (status.restart_error.empty() || (status.copies == 1 && !is_start_first)) return Result<>();
  const char* rest = status.copies == 1 ? "the old child serves on" : "no further copy was replaced";
  return fail("{}{}; see `pillion logs {}`", status.restart_error, status.ready ? format("; {}", rest) : "",
              name);
}

Commands::Outcome Commands::outcome_of_reload(const Reloaded& reloaded, Instant began) {
  const auto lingers = [this](const std::string& name) {
    return supervisor_.workload.is_being_removed(name);
  };
  if (!supervisor_.shutting_down() && std::ranges::any_of(reloaded.removed, lingers)) return std::nullopt;
  const auto outcome_for = [&](const supervise::Process& process, const std::string& name) -> Outcome {
    if (has_nothing_to_show(process.status(), began)) return name;
    const auto restarted = outcome_of_restart(process, process.status().intent.generation);
    if (!restarted) return std::nullopt;
    const bool is_its_own = !supervisor_.workload.awaits_restart(name);
    return !*restarted && is_its_own ? std::unexpected(restarted->error()) : outcome_of_start(&process, name);
  };
  std::string failures;
  bool waits = false;
  for (const auto* names : {&reloaded.added, &reloaded.changed}) {
    for (const std::string& name : *names) {
      const supervise::Process* process = supervisor_.find(name);
      if (!process) continue;
      const bool is_put_off = supervisor_.workload.awaits_restart(name) && !is_stranded(*process);
      const Outcome outcome = outcome_for(*process, name);
      waits = waits || is_put_off || process->status().state == supervise::State::stopping || !outcome;
      if (outcome && !*outcome) failures += '\n' + outcome->error().message;
    }
  }
  // One that keeps crashing has an outcome only between its children, so the others are not waited for.
  if (!failures.empty()) return fail("reloaded: {}{}", describe(reloaded), failures);
  return waits ? Outcome() : "reloaded: " + describe(reloaded);
}

}  // namespace pillion::control
