#include "simulation/core/watch.hpp"

namespace pillion::test {

void Watch::overrule_starts() {
  for (auto& [token, command] : commands_) {
    if (!command.is_start) continue;
    command.is_handled = true;
    command.names_child = false;
  }
}

void Watch::reported(const sandbox::Beat::Process& report, std::optional<RunId> run) {
  sent_run_ = run;
  if (run > owes_since_) owes_since_.reset();
  if (asking_ == Asking::over) asking_ = Asking::looking;
  sent_ack_ = report.ack_token;
  is_let_go_ = false;
  ledger.beat_sent();
  if (tokens_are_unsure_) return;
  const sandbox::CoreProcess* process = in_core();
  require(report.ack_token <= (process ? process->desired_token : 0),
          "no ack of a command that was never given");

  const auto found = commands_.find(report.ack_token);
  if (found == commands_.end()) return;
  acked(found->second, report.state);
  highest_ack_ = std::max(highest_ack_, report.ack_token);
  // The last beat does not wait for the disk.
  if (is_shutting_down_) return;
  saved_ack_ = report.ack_token;
  commands_.erase(commands_.begin(), std::next(found));
}

bool Watch::unreported() {
  // One that was removed while it is owed a run is also left out until the first reply after a restart.
  if (spec_ || (owes_since_ && is_first_reply_)) {
    if (!setup_.has_credentials || (is_pod() && !has_joined_)) return false;
    if (asking_ == Asking::over) asking_ = Asking::looking;
    if (is_first_reply_) sent_ack_ = 0;
    ledger.beat_sent();
    return true;
  }
  is_let_go_ = true;
  ran_before_reply_ = is_unnamed_ = may_have_asked_ = has_waited_ = false;
  commands_.clear();
  return false;
}

void Watch::acked(const Command& command, sandbox::State state) {
  const bool is_order = command.order != 0 && !command.is_ignored;
  if (command.is_start && command.names_child) is_unnamed_ = false;
  const bool is_sure = command.excuse.empty() ||
                       (command.excuse == waiver::crossed && command.has_spawned && command.names_child);
  if (is_order && !is_sure) return excuse(command);

  bind_child(command);
  if (!is_order) return;
  if (command.is_start) {
    start_acked(command, state);
  } else {
    require(command.is_handled || !is_at_work() || command.is_on_link, "no ack before handling: a stop");
  }
  if (!is_shutting_down_ && !command.may_not_stand) orders_.confirm(command.order);
}

void Watch::bind_child(const Command& command) {
  if (!command.run || !command.names_child || command.is_cut_short || !is_at_work()) return;
  if (!lent_.contains(*command.run) || (sent_run_ == command.run && !owes_since_)) ledger.bind(*command.run);
}

void Watch::start_acked(const Command& command, sandbox::State state) {
  // A job that may have run is never run again, and a shim that vanished may have begun anything.
  const bool was_job = is_job() || has_changed_type_;
  const bool may_be_lost = command.is_cut_short && (was_job || is_pod());
  // The ack then speaks of the run that borrowed the runId, and the new one has an execution of its own.
  const bool is_lent = command.run && lent_.contains(*command.run);
  require(command.is_handled || may_wait() || may_be_lost || (is_lent && command.has_tried),
          "no ack before handling: a start");
  require(!has_ended(state) || !is_at_work() || !command.names_child || command.is_cut_short || is_pod() ||
              is_lent,
          "an ack comes with its state");
  if (!may_wait() && !command.is_cut_short && !run_may_go_on_) orders_.spend(command.order);
  if (may_be_lost && was_job) orders_.release();
}

/// The command may have been acked and ignored. If the process is as it would have left it, that makes no
/// difference until the order is looked up again.
void Watch::excuse(const Command& command) {
  if (!is_pod()) bind_child(command);
  // A start that only names a run has had its due if that run was at work after the start was pressed.
  const bool has_run =
      command.is_handled || !pressed_.contains(command.run.value_or(0)) || pressed_.at(*command.run);
  if (command.is_start ? !has_run : is_at_work() || may_wait()) return verdict_.waive(command.excuse);
  if (command.is_start && is_job()) return;
  for (Order& order : orders_) {
    if (order.id == command.order) order.excuse = command.excuse;
  }
}

void Watch::count_excuses() {
  for (Order& order : orders_) {
    if (!order.excuse.empty()) verdict_.waive(order.excuse);
    order.excuse = {};
  }
}

void Watch::heard(const Reply& reply) {
  if (!is_pod()) ledger.passed_on();
  ledger.confirmed();
  if (reply.run) ledger.heard_of(*reply.run);
  if (reply.run && reply.desired == sandbox::State::running && owes_since_) lent_.insert(*reply.run);
  const std::string_view excuse = excuse_for(reply);
  const bool is_for_earlier_run =
      excuse == waiver::early_stop && ran_before_reply_ && !is_pod() && !was_put_back_;
  is_first_reply_ = may_have_asked_ = has_waited_ = false;
  if (asking_ == Asking::looking) asking_ = Asking::no;

  if (reply.desired == sandbox::State::idle) {
    if (!reply.is_outdated && reply.token == sent_ack_) tokens_are_unsure_ = false;
    return;
  }
  if (!tokens_are_unsure_ && reply.token <= std::max(sent_ack_, saved_ack_)) return;

  // A stop in the very first reply was meant for an earlier run of a job, so it is acked and ignored.
  const auto known = commands_.find(reply.token);
  const bool is_ignored = is_for_earlier_run || (known != commands_.end() && known->second.is_ignored);
  const std::uint64_t order = is_ignored ? 0 : add_order(reply);
  if (tokens_are_unsure_) return verdict_.waive(waiver::lost_history);

  Command& command = note_command(reply, order);
  command.is_ignored = is_ignored;
  command.may_not_stand = command.may_not_stand || is_ignored;
  if (!excuse.empty() && !is_ignored) command.excuse = excuse;
}

/// Gives its id, or 0 for a start that Pillion asked for: that only names a run.
std::uint64_t Watch::add_order(const Reply& reply) {
  if (reply.desired != sandbox::State::running)
    return orders_.add({.want = Order::Want::stop, .by = Order::By::core});
  if (reply.run && opened_.contains(*reply.run)) return 0;
  const bool was_executed = reply.run && executed_.contains(*reply.run);
  const bool joins_job = is_job() && is_at_work();
  return orders_.add({.want = Order::Want::run,
                      .by = Order::By::core,
                      .run = tokens_are_unsure_ ? std::nullopt : reply.run,
                      .may_lapse = has_jobs_child(),
                      .may_spawn = !was_executed,
                      .must_run = !was_executed && !joins_job,
                      .had_child = is_at_work()});
}

Watch::Command& Watch::note_command(const Reply& reply, std::uint64_t order) {
  const bool is_start = reply.desired == sandbox::State::running;
  Command& command =
      commands_.try_emplace(reply.token, is_start, is_start ? reply.run : std::nullopt, order).first->second;
  const bool was_acked = reply.token <= highest_ack_;  // By a client that has since ended or let go.
  command.is_on_link = is_pod();
  if (was_acked || last_exit_ || is_shim_new_) command.is_cut_short = true;
  if ((was_acked && saved_ack_ == 0) || !spec_ || is_shim_new_) command.may_not_stand = true;
  if (was_acked || (is_start && (is_at_work() || run_may_go_on_ || may_wait()))) command.is_handled = true;
  return command;
}

/// Why this command may be acked and have no effect, if it may.
std::string_view Watch::excuse_for(const Reply& reply) const {
  if (reply.desired == sandbox::State::stopping) {
    const bool may_have_run = ran_before_reply_ || has_waited_;
    return is_first_reply_ && has_jobs_child() && may_have_run ? waiver::early_stop : "";
  }
  // To name a job's run and to join it come to the same.
  if (is_job() && is_at_work()) return "";
  const bool is_unaccounted = !setup_.has_state_dir && !is_pod();
  const bool may_be_left_over =
      is_first_reply_ && setup_.has_credentials && (is_unnamed_ || has_waited_ || owes_since_) &&
      (may_have_asked_ || is_unaccounted || is_shutting_down_ || !spec_ || is_pod());
  // A process that is being removed cannot be started, so any start is taken for that of an owed run.
  const bool serves_owed_run = !spec_ && owes_since_;
  return asking_ != Asking::no || may_be_left_over || serves_owed_run ? waiver::crossed : "";
}

void Watch::core_lost_history() {
  disturb();
  ledger.waive(waiver::lost_history, {});
  verdict_.waive(waiver::lost_history);
  tokens_are_unsure_ = true;
  commands_.clear();
  opened_.clear();
  saved_ack_ = highest_ack_ = 0;
  is_end_owed_ = is_end_owed_ && spec_;
  for (Order& order : orders_) order.run.reset();
}

}  // namespace pillion::test
