#include "app/systemd.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/text.hpp"
#include "control/report.hpp"
#include "os/notify.hpp"

namespace pillion::app {
namespace {

constexpr Duration refresh_period = 5s;
constexpr Duration extension = 3 * refresh_period;

std::optional<std::int64_t> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text ? parse_integer<std::int64_t>(text) : std::nullopt;
}

}  // namespace

std::unique_ptr<Systemd> Systemd::connect(Scheduler& scheduler, const control::Supervisor& supervisor,
                                          Observers& changed) {
  const char* address = std::getenv("NOTIFY_SOCKET");
  if (!address || *address == '\0') return nullptr;
  return std::make_unique<Systemd>(scheduler, supervisor, changed, address);
}

Systemd::Systemd(Scheduler& scheduler, const control::Supervisor& supervisor, Observers& changed,
                 std::string address)
    : supervisor_(supervisor),
      address_(std::move(address)),
      // After a pause, so that one message covers a burst of changes and all that they set off.
      subscription_(changed.subscribe([this] {
        if (supervisor_.shutting_down() && !std::exchange(stopping_, true)) return refresh();
        if (!soon_.pending()) soon_.after(10ms);
      })),
      soon_(scheduler, [this] { refresh(); }),
      periodic_(scheduler, [this] { refresh(); }),
      watchdog_(scheduler, [this] { feed_watchdog(); }) {
  const std::int64_t limit = number_in("WATCHDOG_USEC").value_or(0);
  if (limit > 0 && number_in("WATCHDOG_PID").value_or(::getpid()) == ::getpid()) {
    watchdog_period_ = std::min<std::int64_t>(limit, 24h / 1us) * 1us / 3;
    watchdog_.soon();
  }
}

void Systemd::feed_watchdog() {
  std::ignore = os::send_notification(address_, "WATCHDOG=1");
  watchdog_.after(watchdog_period_);
}

void Systemd::refresh() {
  const bool stopping = supervisor_.shutting_down();
  const bool becomes_ready = !ready_ && !stopping && !still_starting();
  const bool needs_time = stopping || (!ready_ && !becomes_ready && job_running());
  const std::string status = control::summary(supervisor_);

  std::string message = status == status_ ? "" : format("STATUS={}\n", status);
  if (becomes_ready) message += "READY=1\n";
  if (stopping) message += "STOPPING=1\n";
  if (needs_time) message += format("EXTEND_TIMEOUT_USEC={}\n", extension / 1us);
  const bool told = message.empty() || os::send_notification(address_, message);
  if (told) {
    ready_ = ready_ || becomes_ready;
    status_ = status;
  }
  // Core and Pinboard come and go without any process changing.
  if (!told || needs_time || supervisor_.core() || supervisor_.pinboard()) periodic_.after(refresh_period);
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
    } else if (status.state == supervise::State::running && !settled_.contains(process->spec().name)) {
      starting = true;
    }
  }
  return starting || (waiting && job_running());
}

bool Systemd::job_running() const {
  return std::ranges::any_of(supervisor_.processes(), [](const supervise::Process* process) {
    const supervise::Status& status = process->status();
    return process->spec().type == config::ProcessType::progressive && !is_over(status.state) &&
           status.phase != supervise::Phase::waiting;
  });
}

}  // namespace pillion::app
