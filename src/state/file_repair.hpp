#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/complaint.hpp"
#include "os/socket.hpp"
#include "os/worker.hpp"
#include "state/own_files.hpp"

namespace pillion::state {

/// Has Pillion's OwnFiles made again when one is removed. It never polls: it wakes for inotify, and for
/// `os::wake_lock_holder`, which is all there is where inotify cannot be had. Call from the loop's thread.
class FileRepair {
 public:
  /// Takes `claims.state_name`.
  FileRepair(os::Loop& loop, os::Worker& disk, const config::Config& config, Claims& claims);

  /// For the exit: removes the socket and the signpost. Blocks, but gives up on a disk that hangs.
  void leave();

  std::function<void(Fd)> on_new_socket;
  std::function<void(bool was_lost)> on_state_checked;

 private:
  void check_soon();
  void check();
  void on_checked(OwnFiles::Report report);
  void note_watch(OwnFiles::Report& report);

  os::Loop& loop_;
  os::Worker& disk_;
  std::shared_ptr<OwnFiles> files_;
  bool has_socket_;
  std::optional<os::Acceptor> wake_ups_;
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
