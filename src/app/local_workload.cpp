#include "app/local_workload.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/log.hpp"

namespace pillion::app {
namespace {

using supervise::Origin;
using supervise::State;

bool wraps_one_child(const config::Config& config) {
  return config.mode != config::Mode::up && config.processes.front().instances != config::Instances::per_id;
}

/// What Core and Pinboard were told of a process cannot change under them.
bool same_kind(const config::Process& left, const config::Process& right) {
  return left.type == right.type && left.instances == right.instances &&
         left.namespaces == right.namespaces && left.strip_prefix == right.strip_prefix;
}

}  // namespace

LocalWorkload::LocalWorkload(os::Loop& loop, os::Reaper& reaper, os::Inheritance inherited,
                             const config::Config& config, Services& services)
    : config_(config),
      services_(services),
      launcher_(loop, reaper,
                {.environment = config.child_environment,
                 .inherited = inherited,
                 .ca_file = config.ca_file,
                 .transparent = wraps_one_child(config),
                 .raw_console = config.console == config::Console::raw}),
      context_{.scheduler = loop,
               .launcher = launcher_,
               .drain_timeout = config.pinboard ? config.pinboard->drain_timeout : Duration::zero(),
               .diagnose_trouble =
                   config.console == config::Console::raw || config.console == config::Console::off},
      order_(loop),
      sweep_(loop, [this] { remove_retired(); }) {}

void LocalWorkload::begin() { reload(config_.processes); }

std::vector<supervise::Process*> LocalWorkload::processes() const {
  std::map<std::size_t, supervise::Process*> by_position;
  for (const auto& [name, member] : members_) by_position[member.position] = member.hosted.process.get();
  std::vector<supervise::Process*> processes;
  processes.reserve(by_position.size());
  for (const auto& [position, process] : by_position) processes.push_back(process);
  return processes;
}

supervise::Process* LocalWorkload::find(std::string_view name) const {
  const auto found = members_.find(name);
  return found == members_.end() ? nullptr : found->second.hosted.process.get();
}

void LocalWorkload::freeze() {
  frozen_ = true;
  for (auto& [name, member] : members_) member.hosted.process->freeze();
}

void LocalWorkload::stop_all(std::function<void()> done) { order_.stop_all(std::move(done)); }

void LocalWorkload::kill_all(std::string_view reason) {
  for (auto& [name, member] : members_) member.hosted.process->kill(reason);
}

LocalWorkload::Changes LocalWorkload::reload(const std::vector<config::Process>& specs) {
  Changes changes;
  std::set<std::string_view> wanted;
  std::vector<Member*> added;
  for (const config::Process& spec : specs) {
    wanted.insert(spec.name);
    const auto found = members_.find(spec.name);
    if (found == members_.end()) {
      changes.added.push_back(spec.name);
      added.push_back(&add(spec));
    } else if (Member& member = found->second;
               member.leaving ? !member.successor || member.successor->spec != spec : member.spec != spec) {
      changes.changed.push_back(spec.name);
      update(member, spec);
    }
  }
  for (auto& [name, member] : members_) {
    if (wanted.contains(name) || (member.leaving && !member.successor)) continue;
    changes.removed.push_back(name);
    member.successor.reset();
    retire(member);
  }
  // Only now, when every name and mask is known, does anything new start.
  for (Member* member : added) {
    if (introduce(*member)) member->hosted.process->start(Origin::pillion, {});
  }
  changed.notify();
  return changes;
}

logs::Output& LocalWorkload::output_for(const config::Process& spec) {
  for (const std::string& variable : spec.mask) {
    for (const config::Environment* environment : {&spec.env, &config_.child_environment}) {
      if (environment->contains(variable)) services_.logs->hide(environment->at(variable));
    }
  }
  const bool captured = !config_.core || config_.core->capture_console;
  return services_.logs->output(spec.name, captured ? spec.capture : config::Capture::none);
}

LocalWorkload::Member& LocalWorkload::add(const config::Process& spec) {
  Member& member = members_[spec.name];
  member.spec = spec;
  member.position = members_added_++;
  member.hosted = instances::make_hosted(context_, spec, output_for(spec));
  order_.set(*member.hosted.process, spec.after);
  member.subscription = member.hosted.process->changed.subscribe([this, &member] { observe(member); });
  return member;
}

bool LocalWorkload::introduce(Member& member) {
  supervise::Managed& process = *member.hosted.process;
  if (services_.pinboard && member.hosted.host) {
    services_.pinboard->attach(process, *member.hosted.host);
    served_ = &member;
  }
  bool start = member.spec.start == config::Start::now;
  if (services_.core) {
    const bool is_cron_job =
        start && config_.mode == config::Mode::run && member.spec.type == config::ProcessType::progressive;
    if (services_.memos) member.keeper = services_.memos->keeper_for(member.spec.name);
    member.reported = true;
    start = services_.core->add(process, member.keeper.get(),
                                is_cron_job ? core::Client::Role::cron_job : core::Client::Role::service);
    if (!start && member.spec.start == config::Start::now && services_.core->stopped_from_core(process)) {
      log::info("{} stays idle, because its last command was a stop from Core", member.spec.name);
    }
  }
  return start;
}

/// A job that is under way or has succeeded is not run again for a change, nor is anybody's stop undone.
bool LocalWorkload::rests(const Member& member) const {
  const supervise::Process& process = *member.hosted.process;
  const supervise::Status& status = process.status();
  if (status.stopped_by || (services_.core && services_.core->stopped_from_core(process))) return true;
  if (status.run == 0) return member.held;
  return member.spec.type == config::ProcessType::progressive && status.state != State::failed &&
         status.phase != supervise::Phase::waiting;
}

void LocalWorkload::update(Member& member, const config::Process& spec) {
  supervise::Managed& process = *member.hosted.process;
  const bool running = process.status().state == State::running;
  if (member.leaving) {
    if (!member.successor) member.successor = std::make_unique<Successor>();
    member.successor->spec = spec;
    return;
  }
  // What has become a service is no longer a job that is done.
  const bool becomes_service = member.spec.type != spec.type && spec.type == config::ProcessType::endless;
  const bool resting = rests(member) && (!becomes_service || process.status().stopped_by);
  const bool to_run = !resting && (running || spec.start == config::Start::now);
  if (!same_kind(member.spec, spec)) {
    member.successor = std::make_unique<Successor>(Successor{spec, to_run, resting});
    return retire(member);
  }

  const bool has_old_child = running && process.status().phase != supervise::Phase::waiting;
  member.spec = spec;
  output_for(spec);
  process.reconfigure(spec);
  order_.set(process, spec.after);
  if (to_run && has_old_child) process.restart("its configuration changed");
  if (to_run && !running) process.start(Origin::pillion, {});
}

void LocalWorkload::retire(Member& member) {
  if (std::exchange(member.leaving, true)) return;
  member.hosted.process->freeze();
  member.hosted.process->stop(Origin::pillion);
  sweep_.soon();
  if (!member.reported) return;
  services_.core->remove(*member.hosted.process, [this, &member] {
    member.reported = false;
    sweep_.soon();
  });
}

void LocalWorkload::remove_retired() {
  if (frozen_) return;
  std::vector<Successor> successors;
  for (auto next = members_.begin(); next != members_.end();) {
    const auto current = next++;
    Member& member = current->second;
    const supervise::Status& status = member.hosted.process->status();
    if (!member.leaving || member.reported || !is_over(status.state) || status.pid) continue;
    if (served_ == &member) {
      services_.pinboard->detach();
      served_ = nullptr;
    }
    if (member.successor) successors.push_back(*member.successor);
    order_.remove(current->first);
    members_.erase(current);
  }
  for (const auto& [spec, start, held] : successors) {
    Member& member = add(spec);
    member.held = held;
    const bool starts_if_new = introduce(member);
    if (start.value_or(starts_if_new)) member.hosted.process->start(Origin::pillion, {});
  }
  changed.notify();
}

void LocalWorkload::observe(Member& member) {
  const supervise::Process& process = *member.hosted.process;
  const supervise::Status& status = process.status();
  if (std::exchange(member.announced_child, status.child) != status.child && status.pid) {
    log::write(config_.mode == config::Mode::up ? log::Level::info : log::Level::debug,
               format("started {} (pid {})", member.spec.name, std::to_underlying(*status.pid)));
  }
  if (member.leaving) sweep_.soon();
  if (on_change) on_change(process);
  changed.notify();
}

}  // namespace pillion::app
