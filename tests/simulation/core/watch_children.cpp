#include "simulation/core/watch.hpp"

namespace pillion::test {

void Watch::spawned(std::shared_ptr<const FakeChild> child) {
  require(!child_ || !child_->alive, "at most one live child");
  require(spec_ && !is_shutting_down_, "nothing starts after a removal or during a shutdown");
  if (!spec_) return;
  shim_heard();
  ran_before_reply_ = ran_before_reply_ || is_first_reply_;
  const bool follows_others = owes_since_.has_value();
  const bool is_self_started = attribute_spawn(child != nullptr);
  const bool is_alone = !disturbed_ || clock_.now() - *disturbed_ >= few_beats;
  disturb();
  child_ = std::move(child);
  if (!child_) {
    for (auto& [token, command] : commands_) command.has_tried = true;
    orders_.release();
    run_may_go_on_ = spec_->restart != config::Restart::never;
    return;
  }
  if (is_self_started && is_alone) expect_execution(follows_others);
  use_orders();
  for (auto& [token, command] : commands_) command.is_handled = command.has_spawned = true;
  for (auto& [run, has_worked] : pressed_) has_worked = true;
  run_may_go_on_ = is_restart_on_link_;
  has_changed_type_ = false;
}

/// One child may answer several orders, but is sure to use up only one.
void Watch::use_orders() {
  const auto used = std::ranges::find_if(orders_, &Order::may_spawn);
  const bool is_sure = used != orders_.end() && !run_may_go_on_ && orders_.all([&](const Order& order) {
    return !order.may_spawn || order.run == used->run;
  });
  if (is_sure && used->run && is_job()) {
    if (forgotten_.contains(*used->run)) verdict_.waive(waiver::forgotten);
    executed_.insert(*used->run);
  }
  for (Order& order : orders_) {
    if (!wants_run(order)) continue;
    order.must_run = !is_job() && (order.must_run || (order.may_spawn && is_sure));
    order.had_child = true;
    order.is_spent = order.is_spent && !order.may_spawn;
  }
  if (used != orders_.end() && !run_may_go_on_) orders_.spend(used->id);
}

/// Whether a spawn may be that of a run which goes on. If not, some order must be able to account for it.
bool Watch::check_cause() {
  if (run_may_go_on_ && orders_.any(wants_run)) return true;
  if (run_may_go_on_ && is_cut_off_) {
    verdict_.waive(waiver::cut_off);
    return true;
  }
  if (orders_.any(std::mem_fn(&Order::may_spawn))) return false;
  require(!orders_.any([this](const Order& order) { return order.run && executed_.contains(*order.run); }),
          "no runId is executed twice");
  require(!orders_.all(wants_stop), "a stop holds");
  require(false, "nothing starts without an order");
  return false;
}

/// Finds the orders that a spawn may answer, and with them the execution of its lines. True if it can only be
/// a run that Pillion or the CLI began.
bool Watch::attribute_spawn(bool has_child) {
  std::set<RunId> runs;
  bool may_be_local = false;
  for (const Order& order : orders_) {
    if (order.may_spawn && order.run) runs.insert(*order.run);
    may_be_local = may_be_local || (order.may_spawn && (!order.run || lent_.contains(*order.run)));
  }
  const bool may_go_on = check_cause();
  const bool may_be_resumed = orders_.any(
      [](const Order& order) { return order.may_spawn && (order.may_last || order.by == Order::By::core); });
  const bool is_self_started = runs.empty() && !may_go_on && !may_be_resumed;
  if (may_be_local) {
    if (!runs.empty()) ledger.may_resume(*runs.begin());
    ledger.unbind(is_self_started && is_job() && !has_changed_type_);
    began_unnamed();
    for (auto& [token, command] : commands_) command.names_child = false;
  } else if (!runs.empty() && !may_go_on) {
    has_child ? ledger.bind(*runs.begin()) : ledger.unbind(false);
  } else if (!ledger.is_bound() && !is_job()) {
    ledger.unbind(false);
  }
  return is_self_started;
}

void Watch::child_exited(int exit_code) {
  if (!child_->signals.empty()) return;
  if (is_restart_on_link_) orders_.release();
  if (unnamed_ && clock_.now() < unnamed_->began + (few_beats / 2)) unnamed_->exit_code = exit_code;
  if (exit_code != 0 && spec_ && spec_->restart != config::Restart::never) run_may_go_on_ = true;
}

void Watch::child_gone() {
  const bool was_asked = !child_->signals.empty();
  child_.reset();
  if (run_may_go_on_) return;
  if (!setup_.has_credentials) ledger.close();
  if (was_asked && !is_job()) return;
  for (Order& order : orders_) {
    if (!order.had_child) continue;
    order.must_run = false;
    order.is_spent = !is_shutting_down_;
  }
}

void Watch::began_unnamed() {
  is_unnamed_ = true;
  if (setup_.has_credentials) owes_since_ = ledger.newest_heard();
}

void Watch::expect_execution(bool follows_others) {
  const sandbox::CoreProcess* process = in_core();
  const bool has_command = process != nullptr && process->latest().desired != sandbox::State::idle;
  if (!setup_.has_credentials || has_command || may_wait() || tokens_are_unsure_) return;
  unnamed_ = {ledger.size(), process ? process->executions.size() : 1, clock_.now(), follows_others};
  execution_due_.after(few_beats);
}

void Watch::check_execution() {
  if (!unnamed_) return;
  const sandbox::CoreProcess* process = in_core();
  const std::size_t opened = process ? process->executions.size() - unnamed_->executions : 0;
  const bool is_opened = opened == 1 || (opened > 1 && unnamed_->follows_others);
  require(is_opened, "a self-started run gets its own execution");
  if (is_opened) {
    ledger.assign(unnamed_->first_line, *process->latest().run_id, is_job());
    const auto outcome = unnamed_->exit_code == 0 ? sandbox::State::idle : sandbox::State::failed;
    require(!is_job() || !unnamed_->exit_code || process->latest().state == outcome,
            "a self-started run gets its own outcome");
  }
  unnamed_.reset();
}

}  // namespace pillion::test
