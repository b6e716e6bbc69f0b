#include "simulation/core/watch.hpp"

namespace pillion::test {

std::uint64_t Watch::ordered(Verb verb) {
  unnamed_.reset();
  const auto want = verb == Verb::stop ? Order::Want::stop : Order::Want::run;
  const auto is_cores = [want](const Order& order) {
    return order.want == want && (order.by == Order::By::core || order.may_last);
  };
  const auto is_surely_cores = [want](const Order& order) {
    return order.want == want && order.by == Order::By::core;
  };
  // A sidecar's idea of the child may be out of date.
  const bool joins_run = is_at_work() && !is_pod();

  if (verb == Verb::stop) overrule_starts();
  if (verb == Verb::restart && (child_ || is_pod())) run_may_go_on_ = true;
  if (verb == Verb::restart && joins_run) return 0;
  if (verb == Verb::restart && is_pod()) {
    for (Order& order : orders_) order.must_run = false;  // Its run may end before the restart arrives.
  }
  // An order that only repeats Core's is still Core's.
  if ((verb == Verb::stop || joins_run) && orders_.all(is_surely_cores)) return 0;

  Order order{.want = want, .by = Order::By::cli, .may_last = orders_.any(is_cores)};
  // An order for a process that is being removed is forgotten along with it.
  order.is_saved_next = verb != Verb::restart && spec_;
  order.may_spawn = order.may_spawn && !joins_run;
  order.must_run = order.must_run && verb != Verb::restart && !(is_job() && is_at_work());
  order.may_lapse = has_jobs_child() && verb != Verb::stop;
  order.had_child = want == Order::Want::run && is_at_work();
  if (want == Order::Want::run) may_have_waited(!is_shutting_down_);
  return orders_.add(order);
}

void Watch::answered(std::uint64_t order, bool was_refused) {
  if (was_refused) return orders_.withdraw(order);
  const bool is_taken =
      orders_.any([order](const Order& one) { return one.id == order && one.is_saved_next; });
  if (is_taken) orders_.confirm(order);
}

void Watch::overrule_starts() {
  for (auto& [token, command] : commands_) {
    if (!command.is_start) continue;
    command.is_handled = true;
    command.names_child = false;
  }
}

void Watch::reported(const sandbox::Beat::Process& report) {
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

void Watch::unreported() {
  if (spec_) return;
  is_let_go_ = true;
  ran_before_reply_ = is_unnamed_ = may_have_asked_ = has_waited_ = false;
  commands_.clear();
}

void Watch::acked(const Command& command, sandbox::State state) {
  const bool is_own = command.order == 0 || command.is_ignored;
  if (command.is_start && command.names_child) is_unnamed_ = false;

  const bool is_sure = command.excuse.empty() ||
                       (command.excuse == waiver::crossed && command.has_spawned && command.names_child);
  if (!is_own && !is_sure) return excuse(command);
  if (command.is_start && !is_own) {
    // A job that may have run is never run again, and a shim that vanished may have begun anything.
    const bool may_be_lost = command.is_cut_short && (is_job() || is_pod());
    require(command.is_handled || may_wait() || may_be_lost, "no ack before handling: a start");
    const bool is_over = state == sandbox::State::idle || state == sandbox::State::failed;
    require(!is_over || !is_at_work() || !command.names_child || command.is_cut_short || is_pod(),
            "an ack comes with its state");
    if (!may_wait() && !command.is_cut_short && !run_may_go_on_) spend(command.order);
    if (may_be_lost && is_job()) {
      for (Order& order : orders_) order.must_run = false;
    }
  } else if (!is_own) {
    require(command.is_handled || !is_at_work() || command.is_on_link, "no ack before handling: a stop");
  }
  if (command.run && command.names_child && !command.is_cut_short && is_at_work()) ledger.bind(*command.run);
  if (!is_own && !is_shutting_down_ && !command.may_not_stand) orders_.confirm(command.order);
}

/// The command may have been acked and ignored. If the process is as it would have left it, that makes no
/// difference until the order is looked up again.
void Watch::excuse(const Command& command) {
  if (command.run && command.names_child && !command.is_cut_short && is_at_work() && !is_pod())
    ledger.bind(*command.run);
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
  const bool is_start = reply.desired == sandbox::State::running;
  const std::optional<RunId> run = is_start ? reply.run : std::nullopt;

  // A stop in the very first reply was meant for an earlier run of a job, so it is acked and ignored.
  const auto known = commands_.find(reply.token);
  const bool is_ignored = is_for_earlier_run || (known != commands_.end() && known->second.is_ignored);
  std::uint64_t order = 0;
  if (!is_ignored && (!run || !opened_.contains(*run))) {
    const bool was_executed = run && executed_.contains(*run);
    order = orders_.add({.want = is_start ? Order::Want::run : Order::Want::stop,
                         .by = Order::By::core,
                         .run = tokens_are_unsure_ ? std::nullopt : run,
                         .may_lapse = is_start && has_jobs_child(),
                         .may_spawn = is_start && !was_executed,
                         .must_run = is_start && !was_executed && !(is_job() && is_at_work()),
                         .had_child = is_start && is_at_work()});
  }
  if (tokens_are_unsure_) return verdict_.waive(waiver::lost_history);

  Command& command = commands_.try_emplace(reply.token, is_start, run, order).first->second;
  if (!excuse.empty() && !is_ignored) command.excuse = excuse;
  command.is_on_link = is_pod();
  if (reply.token <= highest_ack_) command.is_handled = command.is_cut_short = true;
  if (reply.token <= highest_ack_ && saved_ack_ == 0) command.may_not_stand = true;
  command.is_cut_short = command.is_cut_short || last_exit_ || is_shim_new_;
  command.may_not_stand = command.may_not_stand || !spec_ || is_for_earlier_run;
  command.is_ignored = is_ignored;
  if (is_start && (is_at_work() || run_may_go_on_ || may_wait())) command.is_handled = true;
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
      is_first_reply_ && setup_.has_credentials && (is_unnamed_ || has_waited_) &&
      (may_have_asked_ || is_unaccounted || is_shutting_down_ || !spec_ || is_pod());
  return asking_ != Asking::no || may_be_left_over ? waiver::crossed : "";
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
