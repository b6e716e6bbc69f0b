#pragma once

#include "app/exit_policy.hpp"
#include "app/wiring.hpp"
#include "control/commands.hpp"
#include "simulation/core/setup.hpp"
#include "support/fake_disk.hpp"
#include "support/fake_link.hpp"

namespace pillion::test {

std::string make_state_dir();
logs::LineNumber journal_end(const std::string& state_dir, const std::string& name);

/// One life of one Pillion: the real parts, put together as app/modes.cpp does, in fake surroundings.
/// Destroying it is SIGKILL.
class Pillion {
 public:
  /// All of it outlives the Pillion.
  struct Surroundings {
    Scheduler& clock;
    const Setup& setup;
    supervise::Launcher& launcher;
    std::string state_dir{};  ///< Empty for none.
    WriteGuard journal_guard{};
    WriteGuard checkpoint_guard{};
    core::Client::Options core{};
    std::function<void()> on_disk_idle = [] {};
    std::function<void()> on_shutdown = [] {};
    std::function<void(bool in_time)> on_exit = [](bool) {};  ///< Must not destroy the Pillion.
  };

  explicit Pillion(Surroundings surroundings);

  // Call one of these, once.
  void run_project(const std::vector<config::Process>& specs);
  void run_command(const config::Process& spec);
  /// `run`, while another has the state directory. Its own is one in the OverlapFolder.
  void run_overlapping(const config::Process& spec);
  /// What that one does at its end if the directory is free by then, as in app/late_delivery.cpp.
  void deliver_late(config::Process spec, const std::string& own_dir);
  void run_shim(const config::Process& spec, std::string id, FakeLink& link);
  void run_sidecar(const std::string& link_dir);

  void accept(const link::OpenChannel& open) { sidecar_->accept(open); }
  void reload(const std::vector<config::Process>& specs, const control::Commands::Answer& answer);
  void terminate() { shut_down(app::Shutdown::Cause::request); }
  void interrupt_again() { shutdown_->force("interrupted again"); }
  /// The disk's thread still does this many of its jobs.
  void halt_disk(std::size_t last_jobs) { disk_.real.crash(last_jobs); }

  control::Commands& commands() { return *commands_; }
  supervise::Process* find(std::string_view name) const { return supervisor_->find(name); }
  bool is_shutting_down() const { return shutdown_->has_begun(); }
  bool is_disk_idle() const { return disk_.jobs == 0; }

  /// What a child writes to its stdout.
  static void print(logs::Output& output, std::string_view text);

 private:
  struct Disk final : Executor {
    Disk(Scheduler& clock, std::function<void()> idle) : real(clock), on_idle(std::move(idle)) {}
    void run(std::function<void()> job, std::function<void()> done) override;

    FakeDisk real;
    std::function<void()> on_idle;
    std::size_t jobs = 0;
  };

  struct Output final : logs::Output {
    Output(logs::Store& in, const std::string& name) : store(in), log(in.log(name)) {}
    bool wants(logs::Source /*source*/) const override { return true; }
    bool ships_streams_alike() const override { return true; }
    std::unique_ptr<logs::Tap> tap(Fd /*from*/, logs::Source /*source*/,
                                   std::string_view /*label*/) override {
      return nullptr;
    }
    void note(logs::Source source, std::string_view text) override { log.note(source, text); }
    logs::Lines& lines() override { return log; }

    logs::Store& store;
    logs::Log& log;
  };

  void make_table();
  void make_client();
  void serve(supervise::Workload& workload, app::Steps steps);
  void end_with_command();
  void shut_down(app::Shutdown::Cause cause);

  Surroundings around_;
  config::Config config_;
  Disk disk_;
  std::unique_ptr<logs::Store> store_;
  std::map<std::string, Output> outputs_;
  std::unique_ptr<state::CheckpointFile> checkpoints_;
  supervise::Context context_;
  std::optional<supervise::Table> table_;
  std::optional<link::Shim> shim_;
  std::optional<link::Sidecar> sidecar_;
  std::optional<core::Client> core_;
  std::optional<app::Overlaps> overlaps_;
  std::optional<control::Supervisor> supervisor_;
  std::optional<control::Commands> commands_;
  std::optional<app::Shutdown> shutdown_;
  app::WrapperExit exit_;
};

}  // namespace pillion::test
