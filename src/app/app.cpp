#include "app/app.hpp"

#include <malloc.h>

#include <algorithm>

#include "app/sidecar_workload.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "control/report.hpp"
#include "os/channel.hpp"
#include "os/socket.hpp"

namespace pillion::app {
namespace {

/// The settings that only a new Pillion can take up.
std::vector<std::string> fixed_differences(const config::Config& running, const config::Config& read) {
  std::vector<std::string> names;
  const auto compare = [&](const char* name, auto member) {
    if (running.*member != read.*member) names.emplace_back(name);
  };
  compare("core", &config::Config::core);
  compare("pinboard", &config::Config::pinboard);
  compare("shutdown_timeout", &config::Config::shutdown_timeout);
  compare("admin_listen", &config::Config::admin_listen);
  compare("console", &config::Config::console);
  compare("ca_file", &config::Config::ca_file);
  if (!read.state_dir_is_default) compare("state_dir", &config::Config::state_dir);
  if (!running.socket.empty()) compare("socket", &config::Config::socket);
  return names;
}

}  // namespace

App::App(os::Loop& loop, os::Inheritance inherited, config::Config config, Reload reload)
    : loop_(loop),
      inherited_(inherited),
      config_(std::move(config)),
      config_reader_(loop, std::move(reload)),
      unit_(SystemdUnit::read()),
      signals_(loop, config::wraps_command(config_.mode),
               [this](os::ReceivedSignal signal) { on_signal(signal); }),
      witness_(unit_.is_main_process && config::wraps_command(config_.mode)
                   ? std::optional(os::SignalWitness())
                   : std::nullopt),
      reaper_(loop),
      ending_(config_.mode, unit_.is_main_process),
      forget_interrupt_(loop, [this] { ending_.forget_interrupt(); }),
      had_terminal_(config_.mode == config::Mode::up && os::has_controlling_terminal()) {}

Result<> App::start() {
  configure_diagnostics(config_, nullptr);
  for (const std::string& warning : config_.warnings) log::warning("{}", warning);
  auto services = Services::open(loop_, config_);
  if (!services) return std::unexpected(services.error());
  services_ = std::move(*services);
  end_survivors();

  if (config_.mode == config::Mode::sidecar) {
    auto sidecar = open_sidecar_workload(loop_, config_, *services_);
    if (!sidecar) return std::unexpected(sidecar.error());
    workload_ = std::move(*sidecar);
  } else {
    make_workload();
  }
  if (auto opened = open_servers(); !opened) return opened;
  configure_diagnostics(config_, services_->logs.get());
  shutdown_.emplace(loop_, config_, *services_, *workload_, shim_.get(), [this] { loop_.stop(); });
  connect_systemd();

  if (services_->core) services_->core->probe([this](const Result<>& health) { probed(health); });
  if (!config_.core || !config_.core->fail_fast) begin();
  return {};
}

void App::make_workload() {
  auto local = std::make_unique<LocalWorkload>(loop_, reaper_, inherited_, config_, *services_);
  local->on_change = [this](const supervise::Process& process) { on_process_change(process); };
  local_ = local.get();
  workload_ = std::move(local);
  if (config_.mode == config::Mode::shim) shim_ = std::make_unique<link::Shim>(loop_, config_.link);
}

Result<> App::open_servers() {
  api_.emplace(loop_, *this, workload_->changed);
  if (services_->claims.socket) api_->serve_control(std::move(services_->claims.socket));
  if (services_->upkeep)
    services_->upkeep->on_new_socket = [this](Fd socket) { api_->serve_control(std::move(socket)); };
  if (!config_.admin_listen) return {};
  auto listener = os::listen_tcp(*config_.admin_listen);
  if (!listener) return fail("{}; choose another --admin-listen", listener.error().message);
  api_->serve_admin(std::move(*listener));
  return {};
}

void App::end_survivors() {
  std::size_t count = 0;
  // Its own comes last, since the children are tagged for the last.
  for (const std::string& lock : {services_->claims.earlier_lock_name, services_->claims.lock_name})
    count += lock.empty() ? 0 : reaper_.take_over(lock);
  if (count > 0) log::warning("ended {} that the last Pillion here left running", counted(count, "program"));
}

void App::connect_systemd() {
  const bool wraps_child = local_ != nullptr && local_->launcher().transparent();
  const bool has_listener = !unit_.notify_socket.empty();
  const bool relays = has_listener && wraps_child && !config_.processes.front().ready;
  if (has_listener && !relays) systemd_.emplace(loop_, *this, workload_->changed, unit_);
  if (!wraps_child) return;
  auto handover = unit_.handover(relays);
  if (relays) {
    notify_relay_.emplace(loop_, *this, workload_->changed, unit_);
    handover.notifications = [this](os::Notification said) { notify_relay_->pass_on(std::move(said)); };
  }
  local_->launcher().hand_over(std::move(handover));
}

void App::begin() {
  workload_->begin();
  if (shim_) shim_->serve(local_->only(), local_->context());
  if (services_->core) services_->core->begin();
  if (config_.mode != config::Mode::up) return;
  // The workload has its own copy, and reading a large file leaves much free heap behind.
  config_.processes = std::vector<config::Process>();
  ::malloc_trim(0);
}

void App::probed(const Result<>& health) {
  if (!config_.core->fail_fast) {
    // The first beat reports an outage, and once is enough.
    if (!health) log::debug("Core's health check failed: {}", health.error().message);
    return;
  }
  if (shutting_down()) return;
  if (health) return begin();
  log::error("Core's health check failed, and fail_fast is set: {}", health.error().message);
  ending_.fail();
  shutdown_->begin(Shutdown::Cause::request);
}

void App::reload(std::function<void(const Result<control::Reloaded>&)> done) {
  if (config_.mode != config::Mode::up) return done(fail("only `pillion up` has a file to reload"));
  config_reader_.read(
      [this, done = std::move(done)](const Result<config::Config>& read) { done(apply(read)); });
}

Result<control::Reloaded> App::apply(const Result<config::Config>& read) {
  if (shutting_down()) return fail("Pillion is shutting down");
  if (processes().empty()) return fail("Pillion is still waiting for Core's health check");
  if (!read) {
    for (const auto problem : split(read.error().message, '\n')) log::error("not reloaded: {}", problem);
    return fail("{}\nnothing was changed", trim(read.error().message));
  }
  if (!read->secrets.empty()) os::hide_from_children();
  for (const std::string& secret : read->secrets) logs().hide(secret);
  for (const std::string& warning : read->warnings) log::warning("{}", warning);
  auto changes = local_->reload(read->processes);
  control::Reloaded reloaded{std::move(changes.added), std::move(changes.changed), std::move(changes.removed),
                             fixed_differences(config_, *read)};
  log::info("reloaded: {}", control::describe(reloaded));
  return reloaded;
}

void App::on_process_change(const supervise::Process& process) {
  if (!ending_.observe(process.spec(), process.status())) return;
  if (config_.mode == config::Mode::up)
    log::info("shutting down, because {} is essential", process.spec().name);
  shutdown_->begin(Shutdown::Cause::own_end);
}

void App::on_signal(os::ReceivedSignal signal) {
  if (signal.number == SIGCHLD) return reaper_.reap();
  const bool wraps = config::wraps_command(config_.mode) && !processes().empty();
  const bool sent_to_unit = witness_ && witness_->also_got(signal);
  if (!shutting_down() && asks_to_stop(signal)) {
    if (shim_ && signal.number != SIGTERM) local_->context().stop_signal = signal.number;
    if (wraps && sent_to_unit && signal.number == processes().front()->spec().stop_signal)
      local_->context().stop_signal = 0;
    return request_shutdown(signal.number);
  }
  if (wraps) return signal_to_wrapper(signal, sent_to_unit);
  signal_to_supervisor(signal.number);
}

/// A container's runtime sends the image's STOPSIGNAL in place of TERM.
bool App::asks_to_stop(os::ReceivedSignal signal) const {
  const int number = signal.number;
  if (number == SIGTERM) return true;
  const bool is_own = signal.sender == os::Pid{::getpid()};
  if (signal.from_terminal || is_own || number == SIGCONT || os::is_job_control(number)) return false;
  if (shim_ && (signal.sender == os::Pid{0} || signal.sender == os::Pid{::getppid()})) return true;
  if (config_.mode == config::Mode::sidecar || (config_.mode == config::Mode::up && number == SIGHUP))
    return false;
  return std::ranges::any_of(processes(), [number](const supervise::Process* process) {
    return process->spec().stop_signal == number;
  });
}

void App::signal_to_wrapper(os::ReceivedSignal signal, bool sent_to_unit) {
  const int number = signal.number;
  supervise::Process& process = *processes().front();
  const bool has_children = process.spec().instances == config::Instances::per_id;
  if (!process.status().pid) {
    const bool ends_pillion = number == SIGINT || number == SIGQUIT || number == SIGTERM;
    if (has_children && !ends_pillion && !sent_to_unit) process.signal(number);
    if (number != SIGHUP) signal_to_supervisor(number);
    return;
  }
  ending_.passed_on(number, process.status());
  if (number == SIGINT || number == SIGQUIT) forget_interrupt_.after(process.spec().stop_timeout);
  if (number == SIGTERM) request_shutdown(number);

  // The terminal has sent these to the child as well. A resize must also reach a terminal of our making.
  const bool terminals_own = number == SIGINT || number == SIGQUIT || os::is_job_control(number) ||
                             (number == SIGWINCH && !process.spec().pty);
  const bool in_our_job = ::getpgid(std::to_underlying(*process.status().pid)) == ::getpgrp();
  const bool sent_to_job = signal.from_terminal && terminals_own && in_our_job;
  const bool echoes_key = signal.sender == os::Pid{::getpid()};  // One that Pillion typed for the child.
  if (!sent_to_job && !sent_to_unit && !echoes_key) process.signal(number);
}

void App::signal_to_supervisor(int number) {
  if (number == SIGINT && ending_.was_requested()) return shutdown_->force("interrupted again");
  if (number == SIGTERM || number == SIGINT || number == SIGQUIT) return request_shutdown(number);
  if (os::is_job_control(number) || os::is_crash(number)) return os::raise_with_default_action(number);
  if (config_.mode != config::Mode::up) return;

  if (number == SIGWINCH) {
    for (supervise::Process* process : processes()) {
      if (process->spec().pty) process->signal(number);
    }
  } else if (number == SIGHUP) {
    const bool hung_up = had_terminal_ && !os::has_controlling_terminal() && !os::under_nohup();
    if (hung_up) return request_shutdown(number);
    reload([](const Result<control::Reloaded>&) {});
  }
}

void App::request_shutdown(int signal) {
  if (config_.mode == config::Mode::up && !shutting_down())
    log::info("shutting down on {}", os::signal_name(signal));
  ending_.requested(signal);
  shutdown_->begin(Shutdown::Cause::request);
  workload_->changed.notify();
}

void App::exit() {
  const auto unfinished = [](const supervise::Process* process) { return !is_over(process->status().state); };
  if (std::ranges::any_of(processes(), unfinished)) ending_.cut_short();
  reaper_.kill_remaining();
  if (local_) local_->launcher().release_terminal();
  if (services_->upkeep) services_->upkeep->leave();
  if (const auto signal = ending_.fatal_signal()) os::die_of(*signal);
  // The command would have met the write error itself, and could not have called that a success.
  if (ending_.exit_code() == 0 && config_.mode == config::Mode::run && logs().console_lost_output())
    ending_.fail();
  // No destructors: a thread may be blocked on a console, a disk or DNS.
  ::_exit(ending_.exit_code());
}

}  // namespace pillion::app
