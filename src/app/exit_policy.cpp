#include "app/exit_policy.hpp"

#include <csignal>

namespace pillion::app {
namespace {

/// A start from Core or the CLI whose spawn failed is theirs to try again.
bool ended_by_itself(const supervise::Status& status) {
  const supervise::Run& run = status.run;
  return !run.stopped_by && (run.spawned || (run.unattended && !status.awaits_start()));
}

}  // namespace

std::optional<int> supervisor_exit(const config::Process& spec, const supervise::Status& status) {
  if (!spec.essential || !ended_by_itself(status)) return std::nullopt;
  const int code = status.exit_code.value_or(0);
  return code == 0 && status.state == supervise::State::failed ? 1 : code;
}

bool WrapperExit::is_interrupted(const supervise::Status& status) const {
  const bool is_ending = status.phase == supervise::Phase::terminating && !status.run.stopped_by;
  if (!is_ending || interrupt_ == 0 || status.child != interrupted_child_) return false;
  if (status.exit_signal != 0) return status.exit_signal == interrupt_;
  // Programs end on INT with any status. Many live through QUIT, as a JVM does when it dumps its threads.
  return interrupt_ == SIGINT || status.exit_code == 0 ||
         status.exit_code == os::ExitStatus::killed_by(SIGQUIT).code;
}

bool WrapperExit::run_ended(const config::Process& spec, const supervise::Status& status,
                            bool is_shutting_down) {
  const bool is_last = ended_by_itself(status) || (status.run.stopped_by && spec.is_job());
  const bool ends_pillion = !is_shutting_down && spec.start == config::Start::now && is_last;
  // A command that had no child when it was told to stop has no status to pass on.
  if (ends_pillion || (is_shutting_down && status.run.ended_with_child))
    outcome_ = {status.exit_code.value_or(0), status.exit_signal};
  return ends_pillion;
}

void WrapperExit::interrupted(int signal, const supervise::Status& status) {
  interrupt_ = signal;
  interrupted_child_ = status.child;
}

os::ExitStatus WrapperExit::outcome() const {
  const bool dies = mirrors_signals_ || signals_received_.contains(outcome_.signal);
  return {outcome_.code, dies ? outcome_.signal : 0};
}

}  // namespace pillion::app
