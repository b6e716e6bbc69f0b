#include "core/agent.hpp"

#include <algorithm>
#include <utility>

namespace pillion::core {

using supervise::State;

namespace {

Outbox outbox_for(Outbox::Shared& shared, supervise::Process& process, const std::optional<Memo>& memo) {
  if (memo) return {shared, process, Spans(memo->spans), memo->cursor};
  const supervise::Status& status = process.status();
  const logs::LineNumber first = status.run == 0 ? process.lines().end() : status.first_line;
  return {shared, process, Spans({Span{.first = first}}), first};
}

}  // namespace

Agent::Agent(Context& context, supervise::Process& process, MemoKeeper* keeper)
    : context_(context),
      process_(process),
      ledger_(keeper, [this](const Result<>& kept) { memo_settled(kept); }),
      recalled_(ledger_.recall(name())),
      facts_(recalled_ ? recalled_->facts : Facts{}),
      outbox_(outbox_for(context.outboxes, process, recalled_)),
      commanded_(facts_.resume),
      run_began_(now()),
      take_lines_(context.outboxes.scheduler, [this] { take_lines(); }),
      on_status_(process.changed.subscribe([this] { update(); })),
      on_lines_(process.lines().changed.subscribe([this] { lines_changed(); })) {
  recalled_.reset();
}

bool Agent::join(bool always_start) {
  rest_ = facts_.failed ? State::failed : State::idle;
  rest_known_ = outbox_.run().has_value();
  bool start = false;
  if (process_.status().run == 0) {
    start = join_afresh(always_start);
  } else {
    join_midway();
  }
  facts_.parted_at.reset();
  shown_ = snapshot();
  update();
  return start;
}

/// Whatever ran under the earlier Pillion died with it.
bool Agent::join_afresh(bool always_start) {
  facts_.run = 0;
  failed_ = facts_.failed;
  resuming_ = facts_.resume && endless();
  const bool start =
      always_start || resuming_ || (process_.spec().start == config::Start::now && !facts_.stopped);

  // Lines may have been counted, or even sent, that never reached the journal.
  process_.lines().skip_to(std::max(outbox_.cursor(), outbox_.spans().last().first));
  if (const auto run = outbox_.run()) {
    if (const logs::LineNumber end = process_.lines().end(); facts_.parted_at.value_or(end) < end) {
      outbox_.begin_span(*facts_.parted_at);
      outbox_.begin_span(end);
    }
    outbox_.assign(*run, true);
  } else if (resuming_ || (facts_.awaits_name && (endless() || !start))) {
    seek_name(true);
  }
  return start;
}

/// A shim kept the child, its lines and the memo while no client was there.
void Agent::join_midway() {
  const supervise::Status& status = process_.status();
  took_over_ = facts_.ack.has_value();
  ack_ = facts_.ack.value_or(Token{});
  run_began_ = status.since;
  if (facts_.starting) {
    // Unless the status shows that it took place, it is tried again.
    start_ = {*facts_.starting, outbox_.run(), Start::Stage::failed, facts_.run, facts_.child, now()};
    fail_start();
  } else if (facts_.awaits_name) {
    seek_name(true);
  }
}

void Agent::update() {
  const supervise::Status& status = process_.status();
  if (status.run != facts_.run) begin_run();
  retrying_ = status.state == State::failed && status.retry_at;
  if (status.stopped_by && status.stopped_by != supervise::Origin::pillion && !starting()) commanded_ = false;
  if (start_ && !starting() && start_took_place()) finish_start();
  if (deferred_ && status.cli_stops != deferred_->cli_stops) ack_ = std::exchange(deferred_, {})->token;

  if (!live() && !naming_.expected()) naming_.end();
  if (!naming_.withholds() && supervise::is_over(state())) rest_ = state();
  if (naming_.expected()) {
    outbox_.keep_unnamed(Outbox::Unnamed::all);
  } else {
    outbox_.keep_unnamed(live() ? Outbox::Unnamed::newest : Outbox::Unnamed::nothing);
  }

  // The memo from before a spawn holds throughout it, and Core hears of the run together with its ack.
  if (!starting()) {
    record();
    publish();
  }
  take_lines();
  if (may_ask() && !std::exchange(queued_for_name_, true)) context_.wants_name(shared_from_this());
  queued_for_name_ = may_ask();
}

void Agent::begin_run() {
  const supervise::Status& status = process_.status();
  facts_.run = status.run;
  facts_.stopped = false;
  failed_ = false;
  deferred_.reset();
  run_began_ = now();
  if (std::exchange(resuming_, false) || retrying_ || start_) return;

  commanded_ = false;
  // Runs that follow each other faster than Core can open them share an execution.
  if (!naming_.expected()) outbox_.begin_span(status.first_line);
  seek_name(true);
}

void Agent::seek_name(bool withhold) {
  if (context_.config.operator_user.empty()) return;
  naming_.seek(withhold);
  context_.news();
}

void Agent::record() {
  const supervise::Status& status = process_.status();
  const bool meant_to_run = live() || status.stopped_by == supervise::Origin::pillion;
  const bool cut_short = status.state == State::running || (status.state == State::stopping && !endless());

  if (heard_) facts_.ack = ack_;
  facts_.starting = starting() ? std::optional(start_->token) : std::nullopt;
  facts_.child = starting() ? start_->child_before : 0;
  facts_.failed = starting() || cut_short || state() == State::failed;
  facts_.resume = endless() && (starting() || resuming_ || (commanded_ && meant_to_run && !facts_.stopped));
  facts_.awaits_name = naming_.seeking();
  facts_.asked = naming_.may_ask() || naming_.in_doubt() || (facts_.asked && !heard_);
  ledger_.record(facts_, outbox_.spans(), outbox_.cursor());
  outbox_.hold(ledger_.writing());
}

void Agent::publish() {
  const Snapshot current = snapshot();
  // After a crash, Core would not deliver an acked command again, and a finished run would turn `failed`.
  const bool rests_on_memo =
      current.ack == shown_.ack ? supervise::is_over(current.state) : current.ack > shown_.ack;
  if (rests_on_memo && ledger_.writing()) return;
  if (std::exchange(shown_, current) != current) context_.news();
}

void Agent::memo_settled(const Result<>& kept) {
  const auto self = shared_from_this();
  if (start_ && start_->stage == Start::Stage::recording) spawn(kept);
  update();
}

void Agent::lines_changed() {
  // A run's first line comes before the news of the run, and must not be taken for one of the last.
  if (supervise::is_over(process_.status().state) || process_.status().run != facts_.run) {
    take_lines_.soon();
  } else {
    take_lines();
  }
}

void Agent::take_lines() {
  constexpr std::uint64_t most_skipped_lines = 1000;

  outbox_.fill();
  if (outbox_.releasable() >= most_skipped_lines) save_progress();
  context_.more_lines();
}

void Agent::save_progress() {
  ledger_.record_progress(outbox_.spans(), outbox_.cursor());
  outbox_.release();
}

Report Agent::report(bool last) {
  if (last) {
    if (is_over()) {
      facts_.parted_at = process_.lines().end();
      record();
    }
    shown_ = {state(), ack_, outbox_.run()};
    outbox_.hold(false);
  }
  sent_ = shown_;
  naming_.beat_sent();
  return {&process_.spec(), shown_};
}

void Agent::beat_ended(bool accepted) {
  if (accepted) reported_ = sent_;
  missed_a_beat_ = missed_a_beat_ || (sent_ && !accepted);
  sent_.reset();
  outbox_.fill();
  save_progress();
}

void Agent::surveyed(State state_in_core) {
  if (!needs_survey()) return;
  // If Core still takes it for running, it was killed.
  rest_ = state_in_core == State::idle ? State::idle : State::failed;
  rest_known_ = true;
  shown_ = snapshot();
}

void Agent::asked(Asked outcome) {
  naming_.asked(outcome, now());
  if (naming_.expected()) context_.news();
  update();
}

Snapshot Agent::snapshot() const { return {naming_.withholds() ? rest_ : state(), ack_, outbox_.run()}; }

State Agent::state() const { return failed_ ? State::failed : process_.status().state; }

bool Agent::live() const { return !supervise::is_over(process_.status().state) || retrying_ || resuming_; }

bool Agent::lines_stay_local() const {
  return facts_.run > 0 && !outbox_.run() && !naming_.expected() && outbox_.captures_output();
}

bool Agent::take_local_notice(bool on_terminal) {
  constexpr Duration patience = 10s;

  const bool due = on_terminal || (endless() && live() && now() - run_began_ >= patience);
  return due && heard_ && lines_stay_local() && !std::exchange(told_local_, true);
}

ProcessHealth Agent::health() const {
  return {.run_id = outbox_.run().transform(std::to_underlying<RunId>),
          .lines_sent = outbox_.sent(),
          .lines_waiting = outbox_.waiting(),
          .lines_dropped = outbox_.dropped(),
          .lines_stay_local = live() && lines_stay_local()};
}

}  // namespace pillion::core
