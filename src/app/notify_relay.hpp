#pragma once

#include <deque>

#include "app/systemd_unit.hpp"
#include "control/supervisor.hpp"
#include "os/notify.hpp"

namespace pillion::app {

/// For a wrapped command with no `ready` probe: systemd hears what the command says, as if it were the
/// unit's main process. Pillion speaks only while there is no command to do so.
class NotifyRelay {
 public:
  NotifyRelay(Scheduler& scheduler, const control::Supervisor& supervisor, SystemdUnit unit);

  void pass_on(os::Notification notification);

 private:
  bool ends_with_command() const;
  void stand_in();
  void send(os::Notification notification);
  void send_queued();

  const control::Supervisor& supervisor_;
  SystemdUnit unit_;
  std::deque<os::Notification> queue_;
  Subscription subscription_;
  Timer stand_in_;
  Timer retry_;
};

}  // namespace pillion::app
