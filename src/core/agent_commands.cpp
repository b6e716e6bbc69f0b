#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "core/agent.hpp"
#include "core/pace.hpp"

namespace pillion::core {

void Agent::hear(const Command& command) {
  // Core repeats whatever is not acked, so nothing is lost by finishing one start first.
  if (!sent_ || starting()) return;
  const bool first = !std::exchange(heard_, true);
  if (std::exchange(latest_token_, command.token) > command.token || first) inherited_ = command.run;
  if (start_ && (command.desired != Desired::running || command.run != start_->run)) start_.reset();
  deferred_.reset();

  const bool idle = command.desired == Desired::idle;
  if (idle && command.token < facts_.ack) lose_history(command);
  follow_naming(command, first);
  if (command.token > ack_) obey(command, first);

  // Reporting `running` reopens the latest execution, so that is where these lines belong.
  if (idle && command.run && command.run != outbox_.run() && endless() && live() && !naming_.expected()) {
    outbox_.assign(*command.run, true);
    naming_.end();
  }
  update();
}

/// Core was reset or restored. It would take our higher ack for that of every start to come.
void Agent::lose_history(const Command& command) {
  log::warning("Core has lost its history of {}; following it from token {}", name(),
               std::to_underlying(command.token));
  ack_ = command.token;
  if (!outbox_.run() || outbox_.run() == command.run) return;
  outbox_.begin_span(outbox_.cursor());
  if (live() && !(command.run && endless())) seek_name(false);
}

void Agent::follow_naming(const Command& command, bool first) {
  const bool is_start = command.desired == Desired::running;
  const bool delivers = is_start || (command.desired == Desired::stopping && command.token > sent_->ack);
  const std::optional<RunId> unused = has_begun(command.run) ? std::nullopt : command.run;
  const bool asked_for = naming_.hear(unused, !delivers && sent_->state == snapshot().state, now());
  // A start that is as old as this Pillion may be one that the last asked for. With no memo there is no
  // telling; and in a shutdown, naming the run is all that it could do.
  const bool suspect = facts_.asked || refuses_starts_ || (!ledger_.has_keeper() && !missed_a_beat_);
  const bool left_over = first && is_start && suspect && naming_.expected() && unused;
  if (asked_for || left_over) take_run(*unused);
}

void Agent::obey(const Command& command, bool first) {
  switch (command.desired) {
    case Desired::running: return obey_start(command);
    case Desired::stopping: return obey_stop(command, first);
    case Desired::idle:
    case Desired::unknown: ack_ = command.token; return;
  }
}

void Agent::obey_stop(const Command& command, bool first) {
  const bool for_earlier_run = first && !took_over_ && !endless() && facts_.run > 0;
  const bool obeyed_before = first && command.token == facts_.ack;
  ack_ = command.token;
  if (for_earlier_run || obeyed_before) return;
  facts_.stopped = true;
  process_.stop(supervise::Origin::core);
}

void Agent::obey_start(const Command& command) {
  const supervise::State state = process_.status().state;
  if (has_begun(command.run)) {
    ack_ = command.token;
  } else if (refuses_starts_ || naming_.in_doubt()) {
    return;
  } else if (state == supervise::State::stopping) {
    deferred_ = {command.token, process_.status().cli_stops};
  } else if (state == supervise::State::running) {
    if (command.run) take_run(*command.run);
    ack_ = command.token;
  } else if (!start_ || now() >= start_->retry_at) {
    prepare_start(command);
  }
}

void Agent::take_run(RunId run) {
  // One would do, but a Core that is restored from a backup can deliver an older start again.
  constexpr std::size_t remembered = 8;

  if (outbox_.run() != run) outbox_.assign(run, run == inherited_);
  naming_.end();
  commanded_ = true;
  if (has_begun(run)) return;
  if (facts_.begun.size() >= remembered) facts_.begun.erase(facts_.begun.begin());
  facts_.begun.push_back(run);
}

bool Agent::has_begun(std::optional<RunId> run) const {
  return std::ranges::find(facts_.begun, run) != facts_.begun.end();
}

/// The memo goes first: a crash may then cost a run, but never repeats one.
void Agent::prepare_start(const Command& command) {
  const supervise::Status& status = process_.status();
  start_ = {.token = command.token,
            .run = command.run,
            .stage = Start::Stage::recording,
            .run_before = status.run,
            .child_before = status.child,
            .retry_at = now() + regular_delay(context_.config.heartbeat_interval),
            .is_retry = start_.has_value()};
  facts_.stopped = false;
  naming_.end();
  if (!command.run || command.run != outbox_.run()) outbox_.begin_span(process_.lines().end());
  if (command.run) take_run(*command.run);
  record();
  if (!ledger_.writing()) spawn({});
}

void Agent::spawn(const Result<>& kept) {
  if (start_took_place()) return finish_start();
  if (refuses_starts_) return fail_start();
  if (!kept && !endless()) {
    if (!std::exchange(failed_, true) || !start_->is_retry) {
      const std::string reason = format("not started, as it could be run twice: {}", kept.error().message);
      log::error("{}: {}", name(), reason);
      process_.lines().note(logs::Source::err, reason);
    }
    return fail_start();
  }

  start_->stage = Start::Stage::spawning;
  process_.start(supervise::Origin::core, [weak = weak_from_this()](const Result<>& started) {
    const auto self = weak.lock();
    if (!self) return;
    if (started) {
      self->finish_start();
    } else {
      self->fail_start();
    }
    self->update();
  });
}

void Agent::fail_start() {
  start_->stage = Start::Stage::failed;
  commanded_ = false;
  if (start_->run) std::erase(facts_.begun, *start_->run);
}

void Agent::finish_start() {
  if (start_->run) take_run(*start_->run);
  commanded_ = !process_.status().stopped_by;
  ack_ = start_->token;
  start_.reset();
}

/// The CLI has overtaken the command: with a start that did not fail to spawn, or with a stop.
bool Agent::start_took_place() const {
  const supervise::Status& status = process_.status();
  if (status.run == start_->run_before) return false;
  return status.state != supervise::State::failed || status.child != start_->child_before ||
         status.stopped_by == supervise::Origin::cli;
}

}  // namespace pillion::core
