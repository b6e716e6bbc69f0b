#include "app/app.hpp"

#include <unistd.h>

#include <algorithm>

#include "app/late_delivery.hpp"
#include "base/exit_code.hpp"
#include "base/log.hpp"
#include "base/shortage.hpp"
#include "base/text.hpp"
#include "os/proc.hpp"
#include "os/socket.hpp"

namespace pillion::app {
namespace {

os::Inheritance become_supervisor(const config::Config& config) {
  const auto has_call = [](const config::Process& spec) {
    return spec.ready || spec.live || spec.stop || spec.evict;
  };
  const bool may_use_tls =
      config.core || config.pinboard || config.otlp || std::ranges::any_of(config.processes, has_call);
  // Pillion's descriptors close on exec, but OpenSSL's do not. Looking is dear beside a short command's life.
  const auto highest = may_use_tls ? os::highest_descriptor() : std::nullopt;
  os::Inheritance inherited = os::become_supervisor();
  if (highest) inherited.first_own_descriptor = std::max(*highest + 1, 3);
  const bool has_headers = config.otlp && !config.otlp->headers_file.empty();
  if (config.core || config.pinboard || has_headers || !config.secrets.empty()) os::hide_from_children();
  reserve_memory();
  return inherited;
}

}  // namespace

App::App(config::Config configured, const Services::Needs& needs, std::function<void()> on_failure)
    : config(std::move(configured)),
      inherited(become_supervisor(config)),
      systemd_unit(SystemdUnit::read()),
      signals(loop, needs.wraps_command,
              [this](os::ReceivedSignal signal) {
                signal.number == SIGCHLD ? reaper.reap() : policy_->on_signal(signal);
              }),
      witness(systemd_unit.is_main_process && needs.wraps_command ? std::optional(os::SignalWitness())
                                                                  : std::nullopt),
      reaper(loop),
      on_failure_(std::move(on_failure)) {
  configure_diagnostics(config, nullptr);
  for (const std::string& warning : config.warnings) log::warning("{}", warning);
  if (const auto opened = services.open(loop, config, needs); !opened) refuse_to_start(opened.error());

  std::size_t count = 0;
  // Its own comes last, since the children are tagged for the last.
  for (const std::string& lock : {services.claims.earlier_lock_name, services.claims.lock_name})
    count += lock.empty() ? 0 : reaper.take_over(lock);
  if (count > 0) log::warning("ended {} that the last Pillion here left running", counted(count, "program"));
}

void App::refuse_to_start(const Error& error) const {
  if (on_failure_) on_failure_();
  log::error("{}", error.message);
  ::_exit(error.code == ENOTSUP ? exit_code::bad_configuration : exit_code::own_failure);
}

void App::serve(supervise::Workload& workload, Steps steps) {
  supervisor.emplace(config, workload, *services.logs, services.core.get(), services.pinboard.get(), exposed);
  supervisor->otlp = services.otlp.get();
  supervisor->shut_down = [this] { policy_->on_down(); };
  api_.emplace(loop, *supervisor);
  if (services.claims.socket) api_->serve_control(std::move(services.claims.socket));
  if (services.file_repair)
    services.file_repair->on_new_socket = [this](Fd socket) { api_->serve_control(std::move(socket)); };
  if (config.admin_listen) {
    auto listener = os::listen_tcp(*config.admin_listen);
    if (!listener) refuse_to_start({listener.error().message + "; choose another --admin-listen"});
    api_->serve_admin(std::move(*listener));
  }
  configure_diagnostics(config, services.logs.get());

  if (services.pinboard) {
    // Half of a bounded shutdown is left for the children.
    steps.insert(
        steps.begin(),
        {.start = [this](const Shutdown&, const Shutdown::Done& done) { services.pinboard->drain(done); },
         .limit_on_request = config.shutdown_timeout.transform([](Duration whole) { return whole / 2; }),
         .ends_on_force = true});
  }
  services.add_last_steps(steps);
  if (services.claims.overlap) steps.push_back(late_delivery_step(*this));
  steps.push_back(
      {.start = [this](const Shutdown&, const Shutdown::Done& done) { services.logs->flush_files(done); },
       .limit_on_request = logs::LogFile::patience});
  // After a signal, a console that nobody reads must not keep Pillion alive.
  steps.push_back({.start =
                       [this](const Shutdown&, const Shutdown::Done& done) {
                         services.logs->say_unwritten();
                         services.logs->flush_console(done);
                       },
                   .limit_on_request = 1s});
  shutdown.emplace(loop, workload, config.shutdown_timeout, std::move(steps), [this] { loop.stop(); });
  // systemd extends its stop timeout for as long as it is asked to.
  if (!systemd_unit.notify_socket.empty()) shutdown->time_granted = 10min;
}

void App::tell_systemd() {
  if (!systemd_unit.notify_socket.empty()) systemd_.emplace(loop, *supervisor, systemd_unit);
}

void App::check_core(const std::function<void()>& begin) {
  const auto begin_with_core = [this, &begin] {
    begin();
    services.core->begin();
  };
  services.core->probe([this, begin_with_core](const Result<>& health) {
    if (!config.core->fail_fast) {
      // The first beat reports an outage, and once is enough.
      if (!health) log::debug("Core's health check failed: {}", health.error().message);
    } else if (!shutdown->has_begun()) {
      if (health) return begin_with_core();
      log::error("Core's health check failed, and fail_fast is set: {}", health.error().message);
      has_failed_ = true;
      shutdown->begin(Shutdown::Cause::request);
    }
  });
  if (!config.core->fail_fast) begin_with_core();
}

void App::run(Policy& policy, const std::function<void()>& begin) {
  policy_ = &policy;
  services.core ? check_core(begin) : begin();
  loop.run();

  const os::ExitStatus outcome = policy.outcome();
  reaper.kill_remaining();
  before_exit();
  if (services.file_repair) services.file_repair->leave();
  if (outcome.signal != 0) os::die_of(outcome.signal);
  const bool lost_output = fails_on_lost_output && outcome.code == 0 && services.logs->console_lost_output();
  // No destructors: a thread may be blocked on a console, a disk or DNS.
  ::_exit(has_failed_ || lost_output ? exit_code::own_failure : outcome.code);
}

}  // namespace pillion::app
