#include "app/policy.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/log.hpp"
#include "os/channel.hpp"
#include "os/signals.hpp"

namespace pillion::app {

void Policy::act_on(int signal) {
  if (signal == SIGINT && shutdown_.was_requested()) return shutdown_.force("interrupted again");
  if (signal == SIGTERM || signal == SIGINT || signal == SIGQUIT) return request_shutdown(signal);
  if (os::is_job_control(signal) || os::is_crash(signal)) os::raise_with_default_action(signal);
}

bool Policy::may_be_stop_signal(os::ReceivedSignal signal) {
  const bool is_own = signal.sender == os::Pid{::getpid()};
  return !signal.from_terminal && !is_own && signal.number != SIGCONT && !os::is_job_control(signal.number);
}

SupervisorPolicy::SupervisorPolicy(Shutdown& shutdown, supervise::Table& table, std::function<void()> reload)
    : Policy(shutdown),
      table_(&table),
      reload_(std::move(reload)),
      had_terminal_(os::has_controlling_terminal()) {
  table.on_run_end = [this, &shutdown](const supervise::Unit& unit) {
    const auto code = supervisor_exit(unit.spec(), unit.status());
    if (!code || shutdown.has_begun()) return;
    exit_code_ = *code;
    log::info("shutting down, because {} is essential", unit.spec().name);
    shutdown.begin(Shutdown::Cause::own_end);
  };
}

void SupervisorPolicy::on_signal(os::ReceivedSignal signal) {
  const int number = signal.number;
  if (!table_) return act_on(number);
  if (number == SIGHUP) {
    const bool hung_up = had_terminal_ && !os::has_controlling_terminal() && !os::under_nohup();
    return hung_up ? request_shutdown(number) : reload_();
  }
  const std::vector<supervise::Unit*> units = table_->units();
  const auto is_stopped_by_it = [number](const supervise::Unit* unit) {
    return unit->spec().stop_signal == number;
  };
  if (!shutdown_.has_begun() && may_be_stop_signal(signal) && std::ranges::any_of(units, is_stopped_by_it))
    return request_shutdown(number);
  for (supervise::Unit* unit : units) {
    if (number == SIGWINCH && unit->spec().pty) unit->signal(number, 0);
  }
  act_on(number);
}

void SupervisorPolicy::on_down() {
  if (!shutdown_.has_begun()) log::info("shutting down on `pillion down`");
  shutdown_.request(true);
}

void SupervisorPolicy::request_shutdown(int signal) {
  if (table_ && !shutdown_.has_begun()) log::info("shutting down on {}", os::signal_name(signal));
  shutdown_.request(signal != SIGINT);
}

WrapperPolicy::WrapperPolicy(Shutdown& shutdown, supervise::Table& table, supervise::Context& context,
                             Options options)
    : Policy(shutdown),
      table_(table),
      context_(context),
      options_(options),
      exit_(options.witness != nullptr),
      forget_interrupt_(context.scheduler, [this] { exit_.forget_interrupt(); }) {
  table.on_change = [this, &shutdown, also = table.on_change](supervise::Unit& unit) {
    also(unit);
    if (exit_.is_interrupted(unit.status())) shutdown.begin(Shutdown::Cause::own_end);
  };
  table.on_run_end = [this, &shutdown](const supervise::Unit& unit) {
    if (exit_.run_ended(unit.spec(), unit.status(), shutdown.has_begun()))
      shutdown.begin(Shutdown::Cause::own_end);
  };
}

void WrapperPolicy::on_signal(os::ReceivedSignal signal) {
  const int number = signal.number;
  const std::vector<supervise::Unit*> units = table_.units();
  supervise::Unit* command = units.empty() ? nullptr : units.front();
  const bool sent_to_unit = options_.witness != nullptr && options_.witness->also_got(signal);
  if (!shutdown_.has_begun() && asks_to_stop(signal, command)) {
    if (options_.is_container && number != SIGTERM) context_.stop_signal = number;
    if (command && sent_to_unit && number == command->spec().stop_signal) context_.stop_signal = 0;
    return request_shutdown(number);
  }
  const bool has_several =
      command != nullptr && (command->spec().is_per_id() || command->status().copies > 1);
  if (command && command->status().pid && !has_several) return pass_on(signal, *command, sent_to_unit);

  const bool ends_pillion = number == SIGINT || number == SIGQUIT || number == SIGTERM;
  if (has_several && !ends_pillion && !sent_to_unit) command->signal(number, 0);
  act_on(number);
}

bool WrapperPolicy::asks_to_stop(os::ReceivedSignal signal, const supervise::Unit* command) const {
  const bool is_from_outside = signal.sender == os::Pid{0} || signal.sender == os::Pid{::getppid()};
  const bool is_stop_signal = command != nullptr && command->spec().stop_signal == signal.number;
  return signal.number == SIGTERM ||
         (may_be_stop_signal(signal) && (is_stop_signal || (options_.is_container && is_from_outside)));
}

void WrapperPolicy::pass_on(os::ReceivedSignal signal, supervise::Unit& command, bool sent_to_unit) {
  const int number = signal.number;
  const bool is_interrupt = number == SIGINT || number == SIGQUIT;
  const bool in_our_job = ::getpgid(std::to_underlying(*command.status().pid)) == ::getpgrp();
  exit_.received(number);
  if (is_interrupt) {
    exit_.interrupted(number, command.status());
    forget_interrupt_.after(command.spec().stop_timeout);
  }
  if (number == SIGTERM) request_shutdown(number);

  // The terminal has sent these to the child as well. A resize must also reach a terminal of our making.
  const bool terminals_own =
      is_interrupt || os::is_job_control(number) || (number == SIGWINCH && !command.spec().pty);
  const bool sent_to_job = signal.from_terminal && terminals_own && in_our_job;
  const bool echoes_key = signal.sender == os::Pid{::getpid()};  // One that Pillion typed for the child.
  if (!sent_to_job && !sent_to_unit && !echoes_key) command.signal(number, 0);
}

void WrapperPolicy::request_shutdown(int signal) {
  exit_.received(signal);
  const bool command_has_it = context_.stop_signal == 0;
  shutdown_.request((signal != SIGINT || options_.is_container) && !command_has_it);
}

os::ExitStatus WrapperPolicy::outcome() {
  const auto lives = [](const supervise::Unit* unit) { return !is_over(unit->status().state); };
  if (std::ranges::any_of(table_.units(), lives)) exit_.cut_short();
  return exit_.outcome();
}

}  // namespace pillion::app
