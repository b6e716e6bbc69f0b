#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/complaint.hpp"
#include "os/socket.hpp"
#include "os/worker.hpp"
#include "state/places.hpp"

namespace pillion::state {

/// Has the Places mended when one is removed. It never polls: it wakes for inotify, and for a knock at the
/// state directory's name (`os::wake_lock_holder`), which is all there is where inotify cannot be had.
/// Call from the loop's thread.
class Upkeep {
 public:
  /// Takes `claims.state_name`.
  Upkeep(os::Loop& loop, os::Worker& disk, const config::Config& config, Claims& claims);

  /// For the exit: removes the socket and the signpost. Blocks, but gives up on a disk that hangs.
  void leave();

  std::function<void(Fd)> on_new_socket;
  std::function<void()> on_state_lost;

 private:
  void check_soon();
  void check();
  void on_checked(Places::Report report);
  void note_watch(Places::Report& report);

  os::Loop& loop_;
  os::Worker& disk_;
  std::shared_ptr<Places> places_;
  bool has_socket_;
  std::optional<os::Acceptor> knocks_;
  std::optional<os::Watch> watch_;
  bool checking_ = false;
  bool check_again_ = false;
  unsigned failures_ = 0;
  unsigned watch_failures_ = 0;
  std::optional<Instant> last_repair_;
  Complaint removal_;
  Complaint failure_;
  Timer check_;
};

}  // namespace pillion::state
