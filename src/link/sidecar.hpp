#pragma once

#include <list>
#include <map>

#include "link/remote_process.hpp"
#include "state/checkpoint_file.hpp"

namespace pillion::link {

/// The sidecar's end of the link, and the processes of the shims that have come to it. Whatever one
/// connection sends can end that connection and nothing else. Its own shutdown stops no process: it waits for
/// the shims that are ending too. Call from the loop's thread.
class Sidecar final : public supervise::Workload {
 public:
  static constexpr std::size_t most_processes = 256;

  /// With `ships_lines`, a shim keeps its lines until the Readers that `on_joined` opens have released them.
  Sidecar(Scheduler& scheduler, logs::Store& store, state::CheckpointFile& file, Duration drain_timeout,
          bool ships_lines);
  ~Sidecar() override;

  void accept(const OpenChannel& open);

  std::vector<supervise::Process*> processes() const override;
  supervise::Process* find(std::string_view name) const override;
  void freeze() override;
  bool is_frozen() const override { return is_frozen_; }
  void stop_all(std::function<void()> done) override;
  void kill_all(std::string_view reason) override;

  /// A shim has introduced itself, or is about to and the disk knows of an earlier one. The process is the
  /// same object each time for one name.
  std::function<void(RemoteProcess&)> on_joined = [](RemoteProcess&) {};
  /// A shim that had joined is gone.
  std::function<void(RemoteProcess&)> on_left = [](RemoteProcess&) {};
  /// Whether an ending shim may go: each destination has its lines, or cannot take them now.
  std::function<bool(const RemoteProcess&)> may_leave = [](const RemoteProcess&) { return true; };

 private:
  class Connection;
  struct Joined {
    RemoteProcess* process;
    Subscription subscription;
  };

  Result<RemoteProcess*> admit(const Hello& hello);
  void join(RemoteProcess& process);
  void check_stopped();

  Scheduler& scheduler_;
  logs::Store& store_;
  state::CheckpointFile& file_;
  Welcome terms_;
  std::map<std::string, RemoteProcess> processes_;
  std::map<std::string, Joined, std::less<>> joined_;  ///< Those that have had a status.
  std::list<Connection> connections_;
  std::string last_refusal_;

  bool is_frozen_ = false;
  std::function<void()> stopped_;
  Timer signal_spread_;  ///< Pending while a shim's own stop signal may still be on its way.
  Timer give_up_;
};

}  // namespace pillion::link
