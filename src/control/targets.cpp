#include "control/targets.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "config/copy_name.hpp"

namespace pillion::control {
namespace {

bool is_meant_by_all(const supervise::Process& process, Verb verb) {
  const supervise::Status& status = process.status();
  const config::Process& spec = process.latest_spec();
  switch (verb) {
    case Verb::start:
      return !spec.is_job() ||
             (spec.start == config::Start::now && !status.has_succeeded() && !status.succeeded_earlier);
    case Verb::restart: return !spec.is_job() && status.state != supervise::State::idle;
    case Verb::signal:
      return status.pid.has_value() || (spec.is_per_id() && status.phase == supervise::Phase::alive);
    case Verb::stop:
    case Verb::status: return true;
  }
  std::unreachable();
}

Targets targets_fitting(const Supervisor& supervisor, const std::string& pattern, Verb verb) {
  Targets fitting;
  for (const Target& whole : all_targets(supervisor, verb)) {
    const std::string& name = whole.process.spec().name;
    if (matches_name(pattern, name)) {
      fitting.push_back(whole);
      continue;
    }
    const unsigned count = whole.process.spec().is_per_id() ? 0 : whole.process.status().copies;
    for (const unsigned copy : config::CopyName::fitting(pattern, name, count))
      fitting.push_back({whole.process, count == 1 ? 0 : copy});
  }
  return fitting;
}

}  // namespace

Result<Target> target_named(const Supervisor& supervisor, const std::string& name) {
  if (supervise::Process* whole = supervisor.find(name)) return Target{*whole};
  const auto copy = config::CopyName::parse(name);
  supervise::Process* process = copy ? supervisor.find(copy->process) : nullptr;
  if (process && !process->spec().is_per_id()) {
    const unsigned count = process->status().copies;
    if (copy->number > count)
      return fail("there is no {}: {} has {}", name, copy->process, copies_counted(count));
    return Target{*process, count == 1 ? 0 : copy->number};
  }
  if (std::ranges::count(supervisor.config.left_out, name) > 0)
    return fail("{} was left out by `pillion up --only`", name);
  if (name == "all") return fail(R"(there is no process "all"; for every process, write --all)");
  std::vector<std::string> names;
  for (const supervise::Process* other : supervisor.processes()) names.push_back(other->spec().name);
  return fail("there is no process \"{}\"; there are: {}", excerpt(name), excerpt(join(names, ", "), 400));
}

Result<Targets> targets_named(const Supervisor& supervisor, const std::vector<std::string>& names,
                              Verb verb) {
  Targets found;
  for (const std::string& name : names) {
    const auto target = target_named(supervisor, name);
    if (target) {
      found.push_back(*target);
      continue;
    }
    const Targets fitting = targets_fitting(supervisor, name, verb);
    if (fitting.empty() && !targets_fitting(supervisor, name, Verb::status).empty()) {
      return fail(
          R"("{}" fits only processes that a pattern does not {}, such as jobs; name each that you mean)",
          excerpt(name), name_of(verb));
    }
    if (fitting.empty()) return std::unexpected(target.error());
    std::ranges::copy(fitting, std::back_inserter(found));
  }

  std::set<std::pair<const supervise::Process*, unsigned>> unseen;
  for (const Target& target : found) unseen.emplace(&target.process, target.copy);
  const auto all = unseen;
  Targets targets;
  for (const Target& target : found) {
    const bool is_covered = target.copy != 0 && all.contains({&target.process, 0});
    if (!is_covered && unseen.erase({&target.process, target.copy}) > 0) targets.push_back(target);
  }
  return targets;
}

Targets all_targets(const Supervisor& supervisor, Verb verb) {
  Targets targets;
  for (supervise::Process* process : supervisor.processes()) {
    if (is_meant_by_all(*process, verb) && !supervisor.workload.is_being_removed(process->spec().name))
      targets.push_back({*process});
  }
  return targets;
}

bool is_well(const Target& target) {
  const auto is_ready = [&](const supervise::ReplicaStatus* one) {
    return one->ready && one->phase == supervise::Phase::alive &&
           (target.copy == 0 || one->copy == target.copy);
  };
  const supervise::Status& status = target.process.status();
  if (target.process.spec().is_job() && status.has_succeeded()) return true;
  return target.copy == 0 ? is_ready(&status) : std::ranges::any_of(target.process.copies(), is_ready);
}

}  // namespace pillion::control
