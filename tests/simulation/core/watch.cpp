#include "simulation/core/watch.hpp"

namespace pillion::test {

Watch::Watch(Scheduler& clock, const Setup& setup, const sandbox::CoreModel& core, Verdict& verdict,
             std::string name)
    : ledger(clock, verdict, name),
      clock_(clock),
      setup_(setup),
      core_(core),
      verdict_(verdict),
      name_(std::move(name)),
      execution_due_(clock, [this] { check_execution(); }) {}

void Watch::configure(const config::Process* spec) {
  if (spec && spec_ && spec->type != spec_->type) {
    orders_.release();
    ledger.loosen();
    has_changed_type_ = true;
  }
  if (!spec) {
    if (spec_ || last_exit_) orders_.add({.is_saved_next = true});
    overrule_starts();
    disturb();
    saved_ack_ = 0;
  } else if (last_exit_ && is_pod()) {
    // The sidecar may or may not have heard of a shim in between.
    last_shims_exit_ = last_shims_exit_ ? Exit::cut_short : last_exit_;
    is_shim_new_ = true;
  } else if (last_exit_) {
    take_up(*spec, *last_exit_);
  } else if (!spec_) {
    orders_.follow_settings(*spec);
    was_put_back_ = !is_let_go_;
    is_first_reply_ = true;
  } else if (*spec != *spec_) {
    change(*spec);
  }
  spec_ = spec ? std::optional(*spec) : std::nullopt;
  last_exit_.reset();
  const auto starts_by_itself = [](const Order& order) { return order.may_spawn && !order.run; };
  if (orders_.any(starts_by_itself))
    may_have_waited(orders_.all(starts_by_itself) && orders_.all(std::mem_fn(&Order::must_run)));
}

/// A run that Core did not start may have begun, with no child yet.
void Watch::may_have_waited(bool is_sure) {
  if (!may_wait()) return;
  has_waited_ = true;
  began_unnamed();
  ran_before_reply_ = ran_before_reply_ || (is_sure && is_first_reply_);
}

void Watch::joined() {
  has_joined_ = true;
  shim_heard();
}

void Watch::shim_heard() {
  if (last_shims_exit_) take_up(*spec_, *last_shims_exit_);
  last_shims_exit_.reset();
}

void Watch::take_up(const config::Process& spec, Exit last_exit) {
  // A job that is wrapped runs whatever was ordered before: that is what Pillion was called for.
  if (setup_.layout != Layout::project && spec.is_job() && spec.start == config::Start::now) orders_.forget();
  count_excuses();
  orders_.take_up(spec, last_exit);
}

void Watch::change(const config::Process& spec) {
  if (orders_.any(wants_stop)) count_excuses();
  disturb();
  if (child_ && !(is_job() && spec.is_job())) run_may_go_on_ = true;
  if (spec.start == config::Start::now && !is_at_work() && !orders_.all(wants_stop))
    orders_.add({.want = Order::Want::run, .must_run = false});
  // A restart policy that is taken away ends a run whose child is failing.
  for (Order& order : orders_) order.must_run = order.must_run && (is_at_work() || !order.had_child);
}

void Watch::shutting_down() {
  is_shutting_down_ = true;
  if (run_may_go_on_) overrule_starts();
  if (child_ || setup_.layout != Layout::cron) disturb();
  // A start that has not begun its run is dropped.
  for (Order& order : orders_) {
    order.must_run = order.must_run && order.had_child;
    if (is_pod() && wants_run(order)) order.is_saved_next = false;
  }
}

void Watch::supervisor_ended(Exit exit, logs::LineNumber journal_end) {
  if (exit != Exit::clean || is_pod()) disturb();
  if (is_pod()) {
    if (exit != Exit::clean || !shim_knows_) ledger.lose_unpassed();
    is_shim_new_ = false;
    if (!sidecar_knows_) keep_only_the_disk();
  } else if (!setup_.has_state_dir) {
    ledger.lose_unsent(false);
    forget();
  } else if (exit != Exit::clean) {
    ledger.lose_from(journal_end);
  }
  if (!is_pod()) {
    client_ended();
    ran_before_reply_ = was_put_back_ = false;
  }
  ledger.child_keeper_ended();
  ledger.unbind(false);
  if (!setup_.has_credentials) ledger.close();
  for (Order& order : orders_) order.is_saved_next = false;
  for (auto& [token, command] : commands_) command.is_cut_short = true;
  child_.reset();
  last_exit_ = exit;
  run_may_go_on_ = is_shutting_down_ = shim_knows_ = false;
}

void Watch::sidecar_ended() {
  disturb();
  ledger.lose_unsent(!last_exit_);
  if (last_exit_ || last_shims_exit_) {
    keep_only_the_disk();
    if (last_shims_exit_) shim_is_alone();
  } else if (is_cut_off_) {
    may_forget();
    orders_.doubt_all();
    verdict_.waive(waiver::cut_off);
  }
  // An order that has had no answer may have been waiting for the disk.
  for (Order& order : orders_) order.is_saved_next = false;
  if (!last_exit_) ledger.waive_renumbered(waiver::cut_off);
  for (auto& [token, command] : commands_) command.is_cut_short = true;
  client_ended();
  sidecar_knows_ = shim_knows_ = is_cut_off_ = has_joined_ = false;
}

void Watch::client_ended() {
  may_have_asked_ =
      setup_.has_credentials && (may_have_asked_ || is_unnamed_ || owes_since_ || asking_ != Asking::no);
  is_first_reply_ = true;
  asking_ = Asking::no;
  for (auto& [token, command] : commands_) command.is_ignored = false;
}

void Watch::link_broke() {
  disturb();
  if (is_shim_new_) shim_is_alone();
  if (last_exit_ || !sidecar_knows_) return;
  is_cut_off_ = true;
  ledger.renumbered();
  // A new shim that cannot reach its sidecar follows its settings.
  if (is_shim_new_) {
    orders_.doubt_all();
    verdict_.waive(waiver::cut_off);
  }
  shim_knows_ = false;
  for (Order& order : orders_) order.is_saved_next = order.is_saved_next && wants_stop(order);
  for (auto& [token, command] : commands_) {
    if (command.is_start && command.excuse.empty()) command.excuse = waiver::cut_off;
  }
}

/// Nothing is left that remembers the process.
void Watch::forget() {
  orders_.forget();
  forgotten_.merge(executed_);
  executed_.clear();
  opened_.clear();
  commands_.clear();
  saved_ack_ = 0;
  is_end_owed_ = false;
  ledger.forget_runs();
}

void Watch::may_forget() {
  const Orders known = orders_;
  forget();
  orders_ = known;
  ran_before_reply_ = true;
  for (Order& order : orders_) order.may_lapse = true;
}

/// Shim and sidecar are both gone. The orders and the runs that were begun are in the link's directory.
void Watch::keep_only_the_disk() {
  opened_.clear();
  saved_ack_ = 0;
  is_end_owed_ = false;
  ran_before_reply_ = true;
  ledger.forget_runs();
}

void Watch::shim_is_alone() {
  for (Order& order : orders_) order.may_lapse = true;
}

void Watch::saved() {
  // The restart has arrived, and found no child to replace.
  if (is_restart_on_link_ && is_at_work()) run_may_go_on_ = false;
  for (auto& [token, command] : commands_) command.is_on_link = false;
  orders_.saved();
  ledger.passed_on();
  shim_knows_ = sidecar_knows_ = true;
  is_shim_new_ = is_cut_off_ = is_restart_on_link_ = false;
  is_end_owed_ = is_end_owed_ || spec_;
  ran_before_reply_ = ran_before_reply_ && is_first_reply_;
}

void Watch::save_failed() {
  if (!is_job()) return;
  for (auto& [token, command] : commands_) command.has_tried = true;
  for (Order& order : orders_) order.must_run = order.must_run && !lent_.contains(order.run.value_or(0));
}

void Watch::left_unsaved(Instant since) {
  orders_.doubt_all();
  ledger.waive(waiver::unsaved, since);
  verdict_.waive(waiver::unsaved);
  opened_.clear();
  for (auto& [token, command] : commands_) command.may_not_stand = true;
  began_unnamed();
  may_have_asked_ = true;
  saved_ack_ = 0;
  is_end_owed_ = false;
}

void Watch::disturb() {
  disturbed_ = clock_.now();
  unnamed_.reset();
}

std::string Watch::audit(bool is_blocked, bool counts_waivers) {
  if (child_ && !orders_.any(wants_run)) return "a stop holds";
  if (spec_ && !is_at_work() && !is_blocked && orders_.all(std::mem_fn(&Order::must_run)))
    return "a start holds";

  const sandbox::CoreProcess* process = in_core();
  if (!process) return spec_ ? "all converges: Core does not know it" : "";
  const bool is_shown_over = has_ended(process->latest().state);
  if (!spec_ && is_end_owed_ && !is_shown_over) return "Core hears of the end of a removed process";
  // A Core that has lost its history can hold a stop whose token the client must ignore, until the next
  // start.
  const bool may_be_ignored = tokens_are_unsure_ && process->latest().desired == sandbox::State::stopping;
  if (spec_ && process->ack_token != process->desired_token && !may_be_ignored)
    return "all converges: a command is not acked";
  if (spec_ && is_shown_over == is_at_work() && !is_blocked) return "all converges: Core shows another state";
  return ledger.audit(*process, counts_waivers);
}

}  // namespace pillion::test
