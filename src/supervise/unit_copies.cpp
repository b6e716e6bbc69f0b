// The part of a Unit that keeps several copies of a process, and replaces them one at a time.
#include <algorithm>

#include "base/text.hpp"
#include "supervise/unit.hpp"

namespace pillion::supervise {
namespace {

/// The greater, the better it speaks for the process.
auto fitness_of(const ReplicaState& copy) {
  return std::tuple(copy.ready && !copy.standby, copy.phase == Phase::alive, copy.pid.has_value(),
                    !copy.has_ended(), -static_cast<int>(copy.copy));
}

struct Tally {
  const ReplicaState* best = nullptr;
  unsigned ready = 0;
  unsigned stopped = 0;
  bool is_coming = false;
};

Tally tally(std::span<const ReplicaState* const> copies) {
  Tally all;
  for (const ReplicaState* copy : copies) {
    if (copy->stopped && !copy->pid) ++all.stopped;
    if (!copy->is_in_use() && !copy->pid) continue;
    if (all.best == nullptr || fitness_of(*copy) > fitness_of(*all.best)) all.best = copy;
    if (!copy->is_in_use()) continue;
    const bool has_taken_over = copy->phase == Phase::alive && !copy->standby;
    if (has_taken_over && copy->ready) ++all.ready;
    if (!copy->finished && !(has_taken_over && copy->was_ready)) all.is_coming = true;
  }
  return all;
}

std::string key_of(unsigned copy, bool is_second) { return format("{:04}{}", copy, is_second ? "b" : ""); }

}  // namespace

std::vector<const ReplicaStatus*> Unit::copies() const {
  std::vector<const ReplicaStatus*> found;
  if (spec_->is_per_id()) return found;
  for (const auto& [key, replica] : replicas_) {
    const ReplicaState& state = replica.state();
    if (state.copy != 0 && (state.wanted || state.pid)) found.push_back(&state);
  }
  return found;
}

void Unit::scale(unsigned count) {
  scaled_to_ = count;
  settle();
}

void Unit::update_count() {
  const unsigned count = scaled_to_.value_or(latest_spec_->replicas);
  const bool is_job_running =
      spec_->is_job() && status_.run.is_under_way() && status_.run.stage != Run::Stage::waiting;
  if (count == status_.copies || is_job_running) return;
  status_.copies = count;
  for (auto& [key, replica] : replicas_) {
    if (replica.state().copy != 0) replica.relabel(label_of(replica.state().copy));
  }
}

std::string Unit::label_of(unsigned copy) const {
  return status_.copies > 1 || copy > 1 ? std::to_string(copy) : "";
}

std::string Unit::name_of_copy(unsigned copy) const {
  return label_of(copy).empty() ? spec_->name : format("{}.{}", spec_->name, copy);
}

Replica& Unit::free_replica(unsigned copy) {
  const ReplicaState& first = replica(key_of(copy, false));
  return replica_for(key_of(copy, first.wanted || first.pid), {.label = label_of(copy), .copy = copy});
}

void Unit::show_copies() {
  const Run& run = status_.run;
  const auto [best, ready, stopped, is_coming] = tally(states_);
  if (best) {
    static_cast<ReplicaStatus&>(status_) = *best;
    status_.ready = best->ready && !best->standby;
    if (best->phase == Phase::backoff && !run.spawned) status_.phase = Phase::failed;
    if (best->phase == Phase::alive && run.stage == Run::Stage::draining) status_.phase = Phase::draining;
    if (gate_ != Gate::open) status_.retry_at.reset();
    if (status_.copies > 1 && !run.stopped_by && !spec_->is_job() && ready > 0)
      status_.detail = format("{} of {} ready", ready, status_.copies);
  } else if (run.stage == Run::Stage::serving) {
    static_cast<ReplicaStatus&>(status_) = {.phase = Phase::waiting,
                                            .since = status_.since,
                                            .detail = stopped > 0 ? "every copy is stopped" : "scaled to 0"};
  }
  status_.child_is_coming = is_coming && !run.stopped_by;
  status_.all_ready = ready + stopped >= status_.copies && (ready > 0 || stopped == 0) &&
                      !status_.is_restarting() && !run.stopped_by;
}

void Unit::set_stopped(unsigned copy, bool is_stopped) {
  for (auto& [key, replica] : replicas_) {
    const ReplicaState& state = replica.state();
    if (!state.wanted || state.copy == 0 || (copy != 0 && state.copy != copy)) continue;
    // To start a job that is running is to join it, and must repeat no part of it.
    if (copy == 0 && spec_->is_job() && state.finished) continue;
    if (!is_stopped && !state.stopped && !state.finished) continue;
    replica.decide([&](Lifecycle& lifecycle, Instant now) {
      state.standby ? lifecycle.unwant() : lifecycle.set_stopped(now, is_stopped);
    });
    has_news_ = true;
  }
  settle();
}

void Unit::restart(std::string_view reason, unsigned copy) {
  begin_restart(reason, [&](const ReplicaState& one) {
    return copy == 0 ? !(one.finished && spec_->is_job()) : one.copy == copy;
  });
}

void Unit::restart_stale() {
  // The copy at which the last restart halted has the latest settings, and must pass before the rest get
  // them.
  begin_restart("its configuration changed", [has_halted = has_spared_copies()](const ReplicaState& one) {
    return one.is_stale || (has_halted && one.is_in_doubt());
  });
}

bool Unit::has_spared_copies() const { return std::ranges::any_of(states_, &ReplicaState::is_spared); }

void Unit::begin_restart(std::string_view reason, const std::function<bool(const ReplicaState&)>& is_chosen) {
  if (status_.state != State::running || status_.run.stage == Run::Stage::waiting || gate_ != Gate::open)
    return;
  if (!status_.is_restarting()) output_.note(logs::Source::out, format("restarting: {}", reason));
  ++status_.intent.generation;
  status_.restart_error.clear();
  for_each_replica([&](Lifecycle& lifecycle, Instant now) {
    const ReplicaState& one = lifecycle.state();
    if (!one.is_in_use() || one.copy == 0 || one.turn == Turn::leaving || !is_chosen(one)) return;
    if (one.finished && spec_->is_job()) return lifecycle.begin_trial(now, false);
    // A trial of the last restart is given up, since its failure must not halt this one.
    one.standby ? lifecycle.unwant() : lifecycle.set_turn(Turn::due);
  });
  settle();
}

void Unit::replace(const std::string& key, std::string_view reason) {
  const ReplicaState& state = replica(key);
  if (!state.is_in_use() || state.turn == Turn::leaving || status_.run.stage != Run::Stage::serving) return;
  replicas_.at(key).tell(Lifecycle::Tone::plain, format("restarting: {}", reason));
  stop_first(replicas_.at(key));
  has_news_ = true;
  settle();
}

void Unit::stop_first(Replica& replica) {
  replica.decide([](Lifecycle& lifecycle, Instant now) {
    lifecycle.state().pid ? lifecycle.set_turn(Turn::leaving) : lifecycle.begin_trial(now, false);
  });
  if (replica.state().pid) stop(replica);
}

void Unit::accept(Replica& replica) {
  const ReplicaState& state = replica.state();
  for (const bool is_second : {false, true}) {
    const std::string key = key_of(state.copy, is_second);
    if (state.standby && key != state.key)
      replicas_.at(key).decide([](Lifecycle& old, Instant) { old.unwant(); });
  }
  const Turn turn = status_.is_restarting() ? Turn::passed : Turn::none;
  replica.decide([turn](Lifecycle& lifecycle, Instant) { lifecycle.set_turn(turn); });
}

void Unit::halt_restart(Replica& replica) {
  const ReplicaState& state = replica.state();
  if (status_.is_restarting()) {
    const std::string late = format("was not ready within {}", format_duration(latest_spec_->start_timeout));
    const std::string fate = state.has_ended() || state.phase == Phase::terminating
                                 ? "failed: " + state.detail
                                 : late + (state.detail.empty() ? "" : ": " + state.detail);
    status_.restart_error = format("the new {} {}", name_of_copy(state.copy), fate);
    // A lone copy's own notes say it all.
    if (state.standby || status_.copies > 1)
      replica.tell(Lifecycle::Tone::trouble, "the restart has halted, because " + status_.restart_error);
  }
  replica.decide([&](Lifecycle& lifecycle, Instant) {
    state.standby ? lifecycle.unwant() : lifecycle.set_turn(Turn::none);
  });
  if (status_.is_restarting()) end_restart();
}

void Unit::end_restart() {
  status_.run.generation = status_.intent.generation;
  for_each_replica([](Lifecycle& lifecycle, Instant) {
    const ReplicaState& one = lifecycle.state();
    if (one.standby) lifecycle.unwant();
    if (one.turn == Turn::due || one.turn == Turn::leaving) lifecycle.spare();
    if (one.turn == Turn::passed) lifecycle.set_turn(Turn::none);
  });
}

void Unit::finish(Replica& replica) {
  const Run& run = status_.run;
  const ReplicaState& state = replica.state();
  const bool is_used_up = !run.stopped_by && gate_ == Gate::open && (run.spawned || run.unattended) &&
                          policy_restarts(*latest_spec_, state);
  const bool never_starts = has_used_start_retries(*latest_spec_, state);
  const std::string tries = never_starts ? counted(state.failed_starts, "failed start")
                                         : counted(state.automatic_restarts, "restart");
  const std::string why = is_used_up ? "giving up after " + tries : "";
  replica.decide([&](Lifecycle& lifecycle, Instant) { lifecycle.finish(why); });
  if (!is_used_up) return;
  replica.tell(Lifecycle::Tone::trouble, why + (never_starts ? "" : ", which is its max_restarts"),
               state.phase == Phase::failed);
  context_.on_failure(spec_->name,
                      {.exit_status = state.exit_code.value_or(0), .copy = state.copy, .gave_up = true});
}

}  // namespace pillion::supervise
