#include "core/run_binder.hpp"

namespace pillion::core {

using supervise::State;

RunBinder::RunBinder(supervise::Process& process, Outbox& outbox, const Saved& saved, bool can_request)
    : process_(process),
      outbox_(outbox),
      can_request_(can_request),
      run_(process.status().run.number == 0 ? 0 : saved.run),
      last_pillion_may_have_asked_(saved.may_have_asked),
      previous_outcome_(process.status().state == State::failed ? State::failed : State::idle),
      knows_previous_outcome_(outbox.run() && has_seen_latest_run()) {
  if (process.status().run.number == 0) {
    take_up_after_restart(saved);
  } else if (saved.awaits_id) {
    request_run_id(true);  // A shim kept the child and its lines while no client was there.
  }
}

/// Whatever ran under the earlier Pillion died with it.
void RunBinder::take_up_after_restart(const Saved& saved) {
  logs::Lines& lines = process_.lines();
  // Lines may have been counted, or even sent, that never reached the journal.
  lines.skip_to(std::max(outbox_.cursor(), outbox_.spans().last().first));
  if (const auto run = outbox_.run()) {
    if (saved.parted_at.value_or(lines.end()) < lines.end()) {
      outbox_.begin_span(*saved.parted_at);
      outbox_.begin_span(lines.end());
    }
    outbox_.assign(*run, true);
  } else if (saved.awaits_id && !(process_.spec().is_job() && is_live())) {
    request_run_id(true);
  }
}

void RunBinder::follow(bool has_start) {
  const supervise::Status& status = process_.status();
  if (!has_seen_latest_run()) {
    run_ = status.run.number;
    const bool is_resumed = status.run.started_by == supervise::Origin::core && outbox_.run();
    if (!has_start && !is_resumed) {
      // Runs that follow each other faster than Core can open them share an execution.
      if (!request_.expected()) outbox_.begin_span(status.run.first_line);
      request_run_id(true);
    }
  }
  if (!is_live() && !request_.expected()) request_.end();
  if (!request_.withholds() && is_over(status.state)) previous_outcome_ = status.state;

  const auto unless_expected = is_live() ? Outbox::WithoutRun::newest : Outbox::WithoutRun::nothing;
  outbox_.keep_without_run(request_.expected() ? Outbox::WithoutRun::all : unless_expected);
}

void RunBinder::request_run_id(bool withhold) {
  if (can_request_) request_.begin(withhold);
}

void RunBinder::prepare_start(const Command& command) {
  const bool joins_run = process_.status().state == State::running;
  if (!joins_run) request_.end();
  if (!joins_run && (!command.run || command.run != outbox_.run()))
    outbox_.begin_span(process_.lines().end());
  if (command.run) bind(*command.run);
}

void RunBinder::bind(RunId run) {
  if (outbox_.run() != run) outbox_.assign(run, run == inherited_);
  request_.end();
}

bool RunBinder::hear(const Reply& reply, Instant now) {
  const Command& command = reply.command;
  if (reply.is_first || command.token < latest_token_) inherited_ = command.run;
  latest_token_ = command.token;
  if (reply.lost_history && outbox_.run() && outbox_.run() != command.run) {
    outbox_.begin_span(outbox_.cursor());
    if (is_live() && (!command.run || process_.spec().is_job())) request_run_id(false);
  }

  const bool is_start = command.desired == Desired::running;
  const bool has_command =
      is_start || (command.desired == Desired::stopping && command.token > reply.sent.ack);
  const bool is_settled = !has_command && reply.sent.state == state_to_report();
  const bool was_asked_for = request_.hear(reply.is_unused ? command.run : std::nullopt, is_settled, now);

  // The last Pillion asked Core to open a run and then died, so the start that it asked for is delivered
  // to this one. In a shutdown too, giving its runId to the waiting run is all that a start could do.
  const bool is_suspect = last_pillion_may_have_asked_ || reply.is_unaccounted || !process_.may_start();
  const bool is_left_over =
      reply.is_first && is_start && is_suspect && request_.expected() && reply.is_unused;
  last_pillion_may_have_asked_ = false;
  knows_previous_outcome_ = true;
  if (was_asked_for || is_left_over) bind(*command.run);
  // Nothing can be asked while Core holds a start, and this one may never be acked.
  if (is_start && !process_.may_start() && !request_.in_doubt()) request_.asked(RequestOutcome::not_yet, now);
  return was_asked_for || is_left_over;
}

/// Reporting `running` reopens the latest execution, so that is where an endless process's lines belong.
void RunBinder::take_over_execution(const Command& command) {
  const bool is_other = command.desired == Desired::idle && command.run && command.run != outbox_.run();
  if (!is_other || process_.spec().is_job() || !is_live() || request_.expected()) return;
  outbox_.assign(*command.run, true);
  request_.end();
}

State RunBinder::state_to_report() const {
  return request_.withholds() ? previous_outcome_ : process_.status().state;
}

void RunBinder::learn_previous_outcome(State in_core) {
  // If Core still takes it for running, it was killed.
  previous_outcome_ = in_core == State::idle ? State::idle : State::failed;
  knows_previous_outcome_ = true;
}

bool RunBinder::is_live() const {
  return process_.status().run.is_under_way() || process_.status().awaits_start();
}

RunBinder::Saved RunBinder::saved() const {
  const bool may_have_asked = request_.may_ask() || request_.in_doubt() || last_pillion_may_have_asked_;
  return {run_, request_.is_wanted(), may_have_asked, parted_at_};
}

}  // namespace pillion::core
