#include "app/systemd.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "control/report.hpp"
#include "os/notify.hpp"

namespace pillion::app {
namespace {

constexpr Duration refresh_period = 5s;
constexpr Duration extension = 3 * refresh_period;

}  // namespace

Systemd::Systemd(Scheduler& scheduler, const control::Supervisor& supervisor, SystemdUnit unit)
    : supervisor_(supervisor),
      unit_(std::move(unit)),
      // After a pause, so that one message covers a burst of changes and all that they set off.
      subscription_(supervisor.workload.changed.subscribe([this] {
        if (supervisor_.shutting_down() && !told_stopping_) return refresh();
        if (!soon_.pending()) soon_.after(10ms);
      })),
      soon_(scheduler, [this] { refresh(); }),
      periodic_(scheduler, [this] { refresh(); }),
      watchdog_(scheduler, [this] { feed_watchdog(); }) {
  if (unit_.watchdog) watchdog_.soon();
}

void Systemd::feed_watchdog() {
  std::ignore = os::send_notification(unit_.notify_socket, {"WATCHDOG=1"});
  watchdog_.after(*unit_.watchdog / 3);
}

void Systemd::refresh() {
  const bool stopping = supervisor_.shutting_down();
  told_stopping_ = stopping;
  const bool becomes_ready = !ready_ && !stopping && !still_starting();
  const bool needs_time = stopping || (!ready_ && !becomes_ready && job_running());
  const std::string status = control::summary(supervisor_);

  std::string message = status == status_ ? "" : format("STATUS={}\n", status);
  if (becomes_ready) message += "READY=1\n";
  if (stopping) message += "STOPPING=1\n";
  if (needs_time) message += format("EXTEND_TIMEOUT_USEC={}\n", extension / 1us);
  const bool told = message.empty() || os::send_notification(unit_.notify_socket, {message});
  if (told) {
    ready_ = ready_ || becomes_ready;
    status_ = status;
  }
  // Core and Pinboard come and go without any process changing.
  if (!told || needs_time || supervisor_.core || supervisor_.pinboard) periodic_.after(refresh_period);
}

bool Systemd::still_starting() {
  // One that has failed, even once, holds nothing back: a start that times out would end the others too.
  bool starting = false;
  bool waiting = false;
  for (const supervise::Process* process : supervisor_.processes()) {
    const supervise::Status& status = process->status();
    if (status.ready || status.restarts > 0) settled_.insert(process->spec().name);
    if (status.phase == supervise::Phase::waiting) {
      waiting = true;
    } else if (status.awaits_start() ||
               (status.state == supervise::State::running && !settled_.contains(process->spec().name))) {
      starting = true;
    }
  }
  return starting || (waiting && job_running());
}

bool Systemd::job_running() const {
  return std::ranges::any_of(supervisor_.processes(), [](const supervise::Process* process) {
    const supervise::Status& status = process->status();
    return process->spec().is_job() && !is_over(status.state) && status.phase != supervise::Phase::waiting;
  });
}

}  // namespace pillion::app
