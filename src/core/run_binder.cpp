#include "core/run_binder.hpp"

#include "base/log.hpp"
#include "base/text.hpp"

namespace pillion::core {

using supervise::State;

RunBinder::RunBinder(supervise::Process& process, Outbox& outbox, Saved saved, bool can_request)
    : process_(process),
      outbox_(outbox),
      can_request_(can_request),
      saved_(std::move(saved)),
      has_told_core_(outbox.run()),
      last_pillion_may_have_asked_(saved_.may_have_asked) {
  if (!can_request && !saved_.owed.empty()) {
    log::warning("{}: without operator credentials, Core will get no record of {}", process.spec().name,
                 counted(saved_.owed.size(), "earlier run"));
  }
  if (!can_request) saved_ = {.run = saved_.run, .parted_at = saved_.parted_at};
  if (process.status().run.number == 0) take_up_after_restart();
  saved_.parted_at.reset();
  if (!saved_.owed.empty()) request_.begin();
}

/// Whatever ran under the earlier Pillion died with it.
void RunBinder::take_up_after_restart() {
  logs::Lines& lines = process_.lines();
  saved_.run = 0;
  is_outcome_recalled_ = saved_.outcome.has_value();
  // Lines may have been counted, or even sent, that never reached the journal.
  lines.skip_to(std::max(outbox_.cursor(), outbox_.spans().last().first));
  if (!saved_.owed.empty()) {
    OwedRun& latest = saved_.owed.back();
    lines.skip_to(latest.end.value_or(latest.first));
    if (!latest.end && saved_.parted_at)
      latest = {latest.first, saved_.parted_at, process_.status().state == State::failed};
    was_cut_short_ = !latest.end;
  } else if (const auto run = outbox_.run()) {
    if (saved_.parted_at.value_or(lines.end()) < lines.end()) {
      outbox_.begin_span(*saved_.parted_at);
      outbox_.begin_span(lines.end());
    }
    outbox_.assign(*run, true);
  }
}

void RunBinder::follow(bool has_start) {
  const supervise::Status& status = process_.status();
  if (!has_seen_latest_run()) begin_run(has_start);
  const bool is_under_way = status.run.is_under_way();
  // A shim that was taken for dead may come back, with its run under way or with another outcome.
  const bool is_outcome_own = status.run.number > 0 && is_over(status.state) && !has_imported_;
  const bool tells_of_cut = was_cut_short_ && status.run.number == 0 && !has_imported_;

  if (saved_.owed.empty()) {
    if (status.run.number > 0 && status.failed_to_spawn() && outbox_.run())
      explain_if_empty(outbox_.spans().last().first);
    if (is_under_way) saved_.outcome.reset();
    if (!is_under_way && (!saved_.outcome || is_outcome_own) && can_request_ && has_told_core_)
      saved_.outcome = status.state;
  } else if (OwedRun& latest = saved_.owed.back(); is_under_way) {
    latest.end.reset();
  } else if (!latest.end || tells_of_cut ||
             (is_outcome_own && latest.failed != (status.state == State::failed))) {
    explain_if_empty(latest.first);
    latest = {latest.first, process_.lines().end(), status.state == State::failed};
  }
  note_changes();
}

void RunBinder::begin_run(bool has_start) {
  const supervise::Run& run = process_.status().run;
  saved_.run = run.number;
  const bool is_resumed = run.started_by == supervise::Origin::core && run.unattended && outbox_.run();
  // A stop may overrule a start, and so have it acked, before the news of its run has come over the link.
  const bool is_late = run.started_by == supervise::Origin::core && run.serial == start_serial_;
  if (saved_.owed.empty() && (has_start || is_resumed || is_late)) return saved_.outcome.reset();
  if (!can_request_) return outbox_.begin_span(run.first_line);
  if (!saved_.owed.empty() && !saved_.owed.back().end) saved_.owed.back().end = run.first_line;
  owe({run.first_line});
}

/// A reason for failing is told only once, so a later run that fails for it would have no line at all.
void RunBinder::explain_if_empty(logs::LineNumber first) {
  if (process_.lines().end() != first || explained_ == first) return;
  explained_ = first;
  process_.lines().note(logs::Source::err, process_.status().detail);
}

void RunBinder::owe(const OwedRun& run) {
  std::vector<OwedRun>& owed = saved_.owed;
  owed.push_back(run);
  if (owed.size() == 1) request_.begin();
  if (owed.size() > most_owed) {
    owed.erase(owed.begin());
    const std::string loss = format("Core will get no record of {} so far, because more than {} were waiting",
                                    counted(++saved_.dropped, "earlier run"), most_owed);
    log::warning("{}: {}", process_.spec().name, loss);
    process_.lines().note(logs::Source::err, loss);
    if (owed.back().end) owed.back().end = process_.lines().end();
  }
  if (outbox_.run() || outbox_.spans().last().first < owed.front().first)
    outbox_.begin_span(owed.front().first);
}

void RunBinder::note_changes() {
  const auto unless_owed = is_live() ? Outbox::WithoutRun::newest : Outbox::WithoutRun::nothing;
  outbox_.keep_without_run(!saved_.owed.empty() || importing_from_ ? Outbox::WithoutRun::all : unless_owed);
  saved_.may_have_asked = request_.may_ask() || request_.in_doubt() || last_pillion_may_have_asked_;
}

void RunBinder::prepare_start(const Command& command) {
  const bool joins_run = process_.status().state == State::running || !saved_.owed.empty();
  if (!joins_run && (!command.run || command.run != outbox_.run()))
    outbox_.begin_span(process_.lines().end());
  if (command.run) bind(*command.run);
  start_serial_ = process_.status().intent.serial + 1;
}

void RunBinder::bind(RunId run) {
  if (outbox_.run() == run) return;
  outbox_.assign(run, run == inherited_);
  has_told_core_ = true;
  std::vector<OwedRun>& owed = saved_.owed;
  if (owed.empty()) return;

  const OwedRun bound = owed.front();
  owed.erase(owed.begin());
  saved_.outcome = bound.end ? std::optional(bound.failed ? State::failed : State::idle) : std::nullopt;
  const bool others_follow = !owed.empty() || importing_from_ || bound.end < process_.lines().end();
  if (bound.end && others_follow) outbox_.begin_span(*bound.end);
  if (owed.empty()) return request_.end();
  outbox_.begin_span(owed.front().first);
  request_.begin();
}

RunBinder::Use RunBinder::hear(const Reply& reply, Instant now) {
  const Command& command = reply.command;
  if (reply.is_first || command.token < latest_token_) inherited_ = command.run;
  latest_token_ = command.token;
  if (reply.lost_history) lose_history(command);
  // With no command so far, there is no execution but the hidden one.
  if (command.token == Token{} && !state_to_report()) learn_outcome(State::idle);
  has_told_core_ = has_told_core_ || reply.sent;

  const bool is_start = command.desired == Desired::running;
  const bool is_settled = reply.sent && !is_start && reply.sent->state == state_to_report() &&
                          (command.desired != Desired::stopping || command.token <= reply.sent->ack);
  const bool was_asked_for = request_.hear(reply.is_unused ? command.run : std::nullopt, is_settled, now);
  const bool may_start = process_.may_start().has_value();
  // The last Pillion asked Core to open a run and then died, so the start that it asked for is delivered
  // to this one. When a job has ended before the first reply, that run is all that a start could mean too.
  const bool is_left_over =
      reply.is_unaccounted || (reply.is_first && (last_pillion_may_have_asked_ || !may_start));
  last_pillion_may_have_asked_ = false;

  Use use = was_asked_for ? Use::owed_run : Use::nothing;
  if (!was_asked_for && is_start && reply.is_unused && !saved_.owed.empty() && !request_.in_doubt()) {
    if (is_left_over) {
      use = Use::owed_run;
    } else if (!may_start) {
      request_.asked(RequestOutcome::not_yet, now);  // Nothing can be asked while Core holds a start.
    } else if (saved_.owed.front().end && !process_.status().ending) {
      use = Use::owed_run_then_start;
    }
  }
  if (use != Use::nothing) bind(*command.run);
  return use;
}

void RunBinder::lose_history(const Command& command) {
  if (!outbox_.run() || outbox_.run() == command.run) return;
  outbox_.begin_span(outbox_.cursor());
  if (!can_request_ || !process_.status().run.is_under_way() || (command.run && !process_.spec().is_job()))
    return;
  saved_.outcome = process_.status().state;  // Core has heard that already.
  owe({outbox_.spans().last().first});
}

/// Reporting `running` reopens the latest execution, so that is where an endless process's lines belong.
void RunBinder::take_over_execution(const Command& command) {
  const bool is_other = command.desired == Desired::idle && command.run && command.run != outbox_.run();
  if (is_other && !process_.spec().is_job() && is_live() && saved_.owed.empty())
    outbox_.assign(*command.run, true);
}

void RunBinder::begin_import() {
  has_imported_ = true;
  importing_from_ = process_.lines().end();
  if (saved_.owed.empty()) outbox_.begin_span(*importing_from_);
  note_changes();
}

void RunBinder::end_import(std::string name, bool failed) {
  saved_.imported = std::move(name);
  owe({*std::exchange(importing_from_, std::nullopt), process_.lines().end(), failed});
}

std::optional<State> RunBinder::state_to_report() const {
  if (saved_.owed.empty()) return saved_.outcome.value_or(process_.status().state);
  // The hidden execution is no run's record, so it may as well show what the process is doing.
  if (latest_token_ == Token{} && request_.keeps_failing()) return process_.status().state;
  return is_outcome_recalled_ ? std::nullopt : saved_.outcome;
}

void RunBinder::check_recalled_outcome(bool is_same_execution) {
  if (std::exchange(is_outcome_recalled_, false) && !is_same_execution && !saved_.owed.empty())
    saved_.outcome.reset();
}

void RunBinder::learn_outcome(State in_core) {
  // If Core still takes it for running, it was killed.
  saved_.outcome = in_core == State::idle ? State::idle : State::failed;
}

bool RunBinder::is_live() const {
  return process_.status().run.is_under_way() || process_.status().awaits_start();
}

}  // namespace pillion::core
