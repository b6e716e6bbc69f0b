#include "core/agent.hpp"

#include "base/log.hpp"
#include "core/pace.hpp"

namespace pillion::core {

std::shared_ptr<Agent> Agent::make(Context& context, supervise::Process& process) {
  std::optional<Saved> saved = Saved::decode(process.checkpoint().recall(Saved::section));
  if (!saved) {
    process.checkpoint().set_aside(Saved::section, process.spec().name);
    const supervise::Run& run = process.status().run;
    const logs::LineNumber first = run.number == 0 ? process.lines().end() : run.first_line;
    saved = Saved{.spans = {{.first = first}}, .cursor = first};
  }
  // Pillion died during a start, so Core's latest execution is no longer the one whose outcome was saved.
  if (saved->commands.start && saved->runs.owed.empty()) saved->runs.outcome.reset();
  auto agent = std::make_shared<Agent>(context, process, *saved);
  agent->binder_.follow(agent->commands_.has_start());
  agent->published_ = agent->snapshot();
  agent->update();
  return agent;
}

Agent::Agent(Context& context, supervise::Process& process, const Saved& saved)
    : context_(context),
      process_(process),
      name_(process.spec().name),
      outbox_(context.outboxes, process, Spans(saved.spans), saved.cursor),
      commands_(saved.commands, process.status(), process.spec().is_job()),
      binder_(process, outbox_, saved.runs, !context.config.operator_user.empty()),
      saved_(saved),
      run_began_(process.status().since),
      take_lines_(context.outboxes.scheduler, [this] { take_lines(); }),
      subscriptions_{process.changed.subscribe([this] { update(); }),
                     process.checkpoint().settled.subscribe([this] { update(); }),
                     process.lines().changed.subscribe([this] { lines_changed(); })} {}

void Agent::hear(const Command& command) {
  was_named_ = true;
  if (!is_in_beat_ || commands_.is_starting()) return;
  const bool lost_history = commands_.shows_lost_history(command);
  if (lost_history) {
    log::warning("Core has lost its history of {}; following it from token {}", name_,
                 std::to_underlying(command.token));
  }
  binder_.check_recalled_outcome(commands_.is_up_to_date(command.token, command.desired != Desired::idle));
  const RunBinder::Reply reply{
      .command = command,
      .sent = sent_,
      .is_first = !commands_.has_heard(),
      .is_unused = command.run && !commands_.has_begun(command.run),
      .lost_history = lost_history,
      .is_unaccounted =
          is_removed_ || (!commands_.has_heard() && !process_.checkpoint().is_kept() && !missed_a_beat_)};
  const RunBinder::Use use = binder_.hear(reply, now());
  if (use != RunBinder::Use::nothing) commands_.mark_begun(*command.run);
  is_binding_unsaved_ = is_binding_unsaved_ || use != RunBinder::Use::nothing;
  if (use == RunBinder::Use::owed_run_then_start) start_after_owed_run();

  // While a request for a runId may be on its way, a start may be that one.
  const bool may_start = process_.may_start() && !binder_.request().in_doubt();
  const auto order = commands_.hear(command, {process_.status(), process_.spec().is_job(), may_start}, now(),
                                    regular_delay(context_.config.heartbeat_interval));
  // Both in the order that a crash may cut short: a start is saved before it is ordered, and a stop's ack
  // after.
  if (order == CommandState::Order::start) {
    binder_.prepare_start(command);
    save();
    process_.order(supervise::Want::run, supervise::Origin::core);
  } else if (order == CommandState::Order::stop) {
    process_.order(supervise::Want::stop, supervise::Origin::core);
  }
  binder_.take_over_execution(command);
  update();
}

/// The start is acked for the owed run. A crash in between must neither repeat a job nor forget a server.
void Agent::start_after_owed_run() {
  if (process_.spec().is_job()) save();
  process_.order(supervise::Want::run, supervise::Origin::core);
}

void Agent::begin_import() {
  binder_.begin_import();
  update();
}

void Agent::end_import(std::string run, bool failed) {
  binder_.end_import(std::move(run), failed);
  context_.news();
  update();
}

void Agent::update() {
  if (!binder_.has_seen_latest_run()) run_began_ = now();
  const bool wanted_run_id = binder_.request().is_wanted();
  binder_.follow(commands_.has_start());
  if (const auto run = commands_.follow(process_.status())) binder_.bind(*run);
  if (!wanted_run_id && binder_.request().is_wanted()) context_.news();
  save();
  // Core hears of a run together with its ack.
  if (!commands_.is_starting()) publish();
  take_lines();

  if (may_ask() && !is_queued_for_run_id_) context_.wants_run_id(shared_from_this());
  is_queued_for_run_id_ = may_ask();
}

void Agent::save() {
  state::Checkpoint& checkpoint = process_.checkpoint();
  if (!checkpoint.is_kept()) return;
  Saved present{process_.spec().type, process_.spec().capture, commands_.saved(), binder_.saved()};
  const auto matters = [](const Saved& of) { return std::tie(of.type, of.capture, of.commands, of.runs); };
  if (matters(present) != matters(saved_) || saved_.spans.back() != outbox_.spans().last()) {
    present.spans = outbox_.spans().all();
    present.cursor = outbox_.cursor();
    checkpoint.save(Saved::section, present.encode());
    saved_ = std::move(present);
  }
  outbox_.hold(checkpoint.is_saving());
  is_binding_unsaved_ = is_binding_unsaved_ && checkpoint.is_saving();
}

void Agent::save_progress() {
  outbox_.release();
  // A new span is for `save` to write, at once.
  if (saved_.cursor == outbox_.cursor() || saved_.spans.back() != outbox_.spans().last()) return;
  if (!process_.checkpoint().is_kept()) return;
  saved_.spans = outbox_.spans().all();
  saved_.cursor = outbox_.cursor();
  process_.checkpoint().save(Saved::section, saved_.encode(), state::Checkpoint::When::sometime);
}

void Agent::publish() {
  const std::optional<Snapshot> current = snapshot();
  if (current == published_) return;
  // After a crash, Core would not deliver an acked command again, and a finished run would turn `failed`.
  const Token ack_before = published_.value_or(Snapshot{}).ack;
  const bool must_be_saved =
      current && (current->ack == ack_before ? is_over(current->state) : current->ack > ack_before);
  if (must_be_saved && process_.checkpoint().is_saving()) return;
  published_ = current;
  context_.news();
}

std::optional<Snapshot> Agent::snapshot() const {
  return binder_.state_to_report().transform(
      [this](supervise::State state) { return Snapshot{state, commands_.ack(), outbox_.run()}; });
}

bool Agent::owes_anything() const {
  return !binder_.saved().owed.empty() || outbox_.waiting() > 0 || confirmed_ != snapshot();
}

void Agent::lines_changed() {
  // A run's first line comes before the news of the run, and must not be taken for one of the last.
  const bool is_between_runs = is_over(process_.status().state) || !binder_.has_seen_latest_run();
  is_between_runs ? take_lines_.soon() : take_lines();
}

void Agent::take_lines() {
  constexpr std::uint64_t most_skipped_lines = 1000;
  outbox_.fill();
  if (outbox_.releasable() >= most_skipped_lines) save_progress();
  context_.more_lines();
}

std::optional<Report> Agent::report(bool last) {
  if (last) {
    if (!binder_.is_live()) binder_.part();
    save();
  }
  // Were the binding lost after Core had its ack, the next Pillion would give that run a second execution.
  if (last && !(is_binding_unsaved_ && process_.checkpoint().is_saving())) {
    published_ = snapshot();
    outbox_.hold(false);
  }
  sent_ = published_;
  is_in_beat_ = true;
  was_named_ = last;  // The reply to that is not read.
  binder_.request().beat_sent();
  return sent_.transform([this](const Snapshot& sent) { return Report{&process_.spec(), sent}; });
}

void Agent::beat_ended(bool accepted) {
  // Core may have taken a beat whose reply was lost.
  if (accepted || sent_ != confirmed_) confirmed_ = accepted ? sent_ : std::nullopt;
  if (!is_in_beat_) return;
  missed_a_beat_ = missed_a_beat_ || !accepted;
  is_in_beat_ = false;
  // Core does not know it, so it has no outcome to lose.
  if (accepted && !was_named_) surveyed({});
  sent_.reset();
  outbox_.fill();
  save_progress();
}

void Agent::surveyed(const Listed& in_core) {
  if (!needs_survey()) return;
  binder_.check_recalled_outcome(commands_.is_up_to_date(in_core.token, in_core.has_command));
  if (needs_survey()) binder_.learn_outcome(in_core.state);
  published_ = snapshot();
  context_.news();
  update();
}

void Agent::asked(RequestOutcome outcome) {
  const bool was_expected = expects_run_id();
  binder_.request().asked(outcome, now());
  if (was_expected || expects_run_id()) context_.news();
  update();
}

bool Agent::lines_stay_local() const {
  return process_.status().run.number > 0 && !outbox_.run() && !expects_run_id() && outbox_.captures_output();
}

bool Agent::take_local_notice(bool on_terminal) {
  constexpr Duration quiet_time = 10s;
  const bool has_lasted = !process_.spec().is_job() && binder_.is_live() && now() - run_began_ >= quiet_time;
  if (told_local_ || !(on_terminal || has_lasted) || !commands_.has_heard()) return false;
  told_local_ = lines_stay_local();
  return told_local_;
}

ProcessHealth Agent::health() const {
  return {.run_id = outbox_.run().transform(std::to_underlying<RunId>),
          .lines_sent = outbox_.sent(),
          .lines_waiting = outbox_.waiting(),
          .lines_dropped = outbox_.dropped(),
          .runs_waiting = binder_.saved().owed.size(),
          .runs_dropped = binder_.saved().dropped,
          .lines_stay_local = binder_.is_live() && lines_stay_local()};
}

}  // namespace pillion::core
