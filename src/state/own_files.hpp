#pragma once

#include <memory>
#include <optional>
#include <string>

#include "state/claims.hpp"

namespace pillion::state {

/// Makes a control socket, unless another Pillion is listening there. Blocks.
Result<Fd> open_control_socket(const std::string& path);

/// A signpost is the symbolic link by which a project's folder leads to its socket. Makes it, unless it leads
/// to another Pillion; the error's code is then 0. Blocks.
Result<> put_up_signpost(const std::string& path, const std::string& socket);

/// The files by which a running Pillion is found and remembered: its state directory, control socket,
/// signpost and entry in the register of projects. Everything blocks, and is for the disk's thread.
class OwnFiles {
 public:
  struct Report {
    std::string remade{};  ///< The first path that had to be made again, if any.
    bool state_lost = false;
    Fd socket{};  ///< A new listener.
    std::optional<Error> error{};
    Fd watch{};  ///< Given once: it turns readable when `repair` is due.
    std::optional<Error> watch_error{};
  };

  OwnFiles(const config::Config& config, std::shared_ptr<Directory> state_dir);

  /// Makes again whatever is gone. If it throws, the next call reports what this one did.
  Report repair();

  /// Removes the socket and the signpost, if they are still this Pillion's.
  void leave() const;

 private:
  Result<> watch();
  Result<> repair_state_dir();
  Result<> repair_socket();
  Result<> repair_signpost();
  Result<> repair_register();
  bool signpost_stands() const;
  void remade(const std::string& path);

  std::shared_ptr<Directory> state_dir_;
  std::string socket_;
  std::string socket_identity_;
  std::string signpost_;
  std::string file_;
  std::string register_entry_;
  Fd watch_;
  Report report_;
};

}  // namespace pillion::state
