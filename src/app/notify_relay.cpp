#include "app/notify_relay.hpp"

#include "base/text.hpp"

namespace pillion::app {

NotifyRelay::NotifyRelay(Scheduler& scheduler, const control::Supervisor& supervisor, SystemdUnit unit)
    : supervisor_(supervisor),
      unit_(std::move(unit)),
      subscription_(supervisor.workload.changed.subscribe([this] { stand_in_.soon(); })),
      stand_in_(scheduler, [this] { stand_in(); }),
      retry_(scheduler, [this] { send_queued(); }) {}

void NotifyRelay::pass_on(os::Notification notification) {
  std::vector<std::string> kept;
  for (const std::string_view line : split(notification.text, '\n')) {
    // With another main process, systemd would no longer listen to Pillion or signal it.
    if (line.starts_with("MAINPID")) continue;
    if (line != "STOPPING=1" || ends_with_command()) kept.emplace_back(line);
  }
  notification.text = join(kept, "\n");
  if (!kept.empty()) send(std::move(notification));
}

/// After STOPPING=1 systemd waits for the unit's end, and then forces it.
bool NotifyRelay::ends_with_command() const {
  const supervise::Process& process = *supervisor_.processes().front();
  const config::Process& spec = process.spec();
  return supervisor_.shutting_down() ||
         (process.status().phase == supervise::Phase::alive && spec.restart == config::Restart::never &&
          spec.start == config::Start::now && process.status().copies == 1);
}

void NotifyRelay::stand_in() {
  if (supervisor_.processes().empty()) return;
  const supervise::Status& status = supervisor_.processes().front()->status();
  if (status.phase == supervise::Phase::alive || status.phase == supervise::Phase::draining) {
    if (!status.exit_by) return;
    // Pinboard's lease is running down, which must not count against the command's own time to stop.
    send({format("EXTEND_TIMEOUT_USEC={}",
                 supervisor_.processes().front()->spec().stop_timeout / 1us + 5'000'000)});
    return stand_in_.after(2s);
  }
  // A failure that an earlier Pillion saw is no reason for this one's unit not to start.
  const bool is_idle = status.phase == supervise::Phase::idle || status.run.number == 0;
  const bool idle_on_purpose = is_idle && !status.awaits_start() && !supervisor_.shutting_down();
  if (idle_on_purpose) send({"READY=1"});
  if (!unit_.watchdog) return;
  send({"WATCHDOG=1"});
  stand_in_.after(*unit_.watchdog / 3);
}

void NotifyRelay::send(os::Notification notification) {
  constexpr std::size_t longest_queue = 256;
  if (queue_.size() < longest_queue) queue_.push_back(std::move(notification));
  if (!retry_.pending()) send_queued();
}

void NotifyRelay::send_queued() {
  for (; !queue_.empty(); queue_.pop_front()) {
    const Result<> sent = os::send_notification(unit_.notify_socket, queue_.front());
    if (!sent && sent.error().code == EAGAIN) return retry_.after(10ms);
  }
}

}  // namespace pillion::app
