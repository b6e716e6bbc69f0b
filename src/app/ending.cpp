#include "app/ending.hpp"

#include <utility>

#include "base/exit_code.hpp"

namespace pillion::app {

bool Ending::observe(const config::Process& spec, const supervise::Status& status) {
  if (!spec.essential) return false;
  Run& run = runs_[spec.name];
  // A reload may have put a new process, counting from one again, in the place of one that ended.
  if (run.number != status.run || (run.ended && !is_over(status.state))) run = {.number = status.run};
  if (status.phase == supervise::Phase::alive) run.spawned = true;

  if (!is_over(status.state)) {
    // Caught before the restart policy has its say.
    const bool ends_by_itself = status.phase == supervise::Phase::terminating && !status.stopped_by;
    const bool ends = ends_by_itself && ended_by_interrupt(status) && !shutting_down_;
    shutting_down_ = shutting_down_ || ends;
    run.backing_off = status.phase == supervise::Phase::backoff;
    return ends;
  }
  if (status.run == 0 || status.retry_at || std::exchange(run.ended, true)) return false;

  const bool ends = !shutting_down_ && ends_pillion(spec, status, run.spawned);
  // A command that had no child when it was told to stop has no status to pass on.
  if (ends || (shutting_down_ && wraps_command_ && run.spawned && !run.backing_off)) {
    outcome_ = {status.exit_code.value_or(0), status.exit_signal};
    if (!wraps_command_ && status.state == supervise::State::failed && outcome_.code == 0) outcome_.code = 1;
  }
  shutting_down_ = shutting_down_ || ends;
  return ends;
}

bool Ending::ends_pillion(const config::Process& spec, const supervise::Status& status, bool spawned) const {
  if (wraps_command_ && spec.start == config::Start::on_command) return false;
  if (status.stopped_by) return wraps_command_ && spec.type == config::ProcessType::progressive;
  // A start from Core or the CLI whose spawn failed is theirs to try again.
  return spawned || status.started_by == supervise::Origin::pillion;
}

bool Ending::ended_by_interrupt(const supervise::Status& status) const {
  if (interrupt_ == 0 || status.child != interrupted_child_) return false;
  if (status.exit_signal != 0) return status.exit_signal == interrupt_;
  // Programs end on INT with any status. Many live through QUIT, as a JVM does when it dumps its threads.
  return interrupt_ == SIGINT || status.exit_code == 0 ||
         status.exit_code == os::ExitStatus::killed_by(SIGQUIT).code;
}

void Ending::passed_on(int signal, const supervise::Status& status) {
  signals_received_.insert(signal);
  if (signal != SIGINT && signal != SIGQUIT) return;
  interrupt_ = signal;
  interrupted_child_ = status.child;
}

void Ending::requested(int signal) {
  signals_received_.insert(signal);
  requested_ = true;
  shutting_down_ = true;
}

void Ending::fail() {
  shutting_down_ = true;
  outcome_ = {exit_code::own_failure};
}

void Ending::cut_short() {
  if (wraps_command_) outcome_ = os::ExitStatus::killed_by(SIGKILL);
}

std::optional<int> Ending::fatal_signal() const {
  if (outcome_.signal == 0 || (!mirrors_signals_ && !signals_received_.contains(outcome_.signal)))
    return std::nullopt;
  return outcome_.signal;
}

}  // namespace pillion::app
