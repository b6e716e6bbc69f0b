#pragma once

#include <memory>

#include "app/config_reader.hpp"
#include "app/ending.hpp"
#include "app/local_workload.hpp"
#include "app/notify_relay.hpp"
#include "app/run.hpp"
#include "app/shutdown.hpp"
#include "app/systemd.hpp"
#include "control/api.hpp"
#include "os/signal_witness.hpp"
#include "os/signals.hpp"

namespace pillion::app {

/// One running Pillion: it wires the parts together and says what each signal means.
class App final : public control::Supervisor {
 public:
  App(os::Loop& loop, os::Inheritance inherited, config::Config config, Reload reload);

  /// Opens everything and starts the processes. After a failure, nothing has started.
  Result<> start();

  /// Once the loop has stopped: ends this program.
  [[noreturn]] void exit();

  const config::Config& config() const override { return config_; }
  std::vector<supervise::Process*> processes() const override { return workload_->processes(); }
  supervise::Process* find(std::string_view name) const override { return workload_->find(name); }
  const core::Client* core() const override { return services_->core.get(); }
  pinboard::Client* pinboard() const override { return services_->pinboard.get(); }
  logs::Hub& logs() const override { return *services_->logs; }
  bool shutting_down() const override { return shutdown_->begun(); }
  void reload(std::function<void(const Result<control::Reloaded>&)> done) override;

 private:
  void make_workload();
  Result<> open_servers();
  void end_survivors();
  void connect_systemd();
  void begin();
  Result<control::Reloaded> apply(const Result<config::Config>& read);
  void probed(const Result<>& health);
  void on_process_change(const supervise::Process& process);
  void on_signal(os::ReceivedSignal signal);
  bool asks_to_stop(os::ReceivedSignal signal) const;
  void signal_to_wrapper(os::ReceivedSignal signal, bool sent_to_unit);
  void signal_to_supervisor(int number);
  void request_shutdown(int signal);

  os::Loop& loop_;
  os::Inheritance inherited_;
  config::Config config_;
  ConfigReader config_reader_;
  SystemdUnit unit_;
  os::SignalWatch signals_;
  std::optional<os::SignalWitness> witness_;  ///< Before the Reaper, which then leaves it alone.
  os::Reaper reaper_;
  Ending ending_;
  Timer forget_interrupt_;
  bool had_terminal_ = false;

  std::optional<Services> services_;
  std::unique_ptr<Workload> workload_;
  LocalWorkload* local_ = nullptr;  ///< The workload, unless this is a sidecar.
  std::unique_ptr<link::Shim> shim_;
  std::optional<Shutdown> shutdown_;
  std::optional<Systemd> systemd_;
  std::optional<NotifyRelay> notify_relay_;
  std::optional<control::Api> api_;
};

}  // namespace pillion::app
