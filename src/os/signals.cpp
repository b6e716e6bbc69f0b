#include "os/signals.hpp"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <span>

#include "base/format.hpp"

namespace pillion::os {
namespace {

constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};

Fd take_over_signals(bool with_crashes) {
  sigset_t handled;
  ::sigfillset(&handled);
  // Blocking them does not hide a crash of Pillion's own: the kernel and `abort` both override that.
  for (const int crash : crash_signals) {
    if (!with_crashes) ::sigdelset(&handled, crash);
  }
  ::sigprocmask(SIG_SETMASK, &handled, nullptr);

  // Only "ignored" survives an exec. The bare system call also reaches the two signals that libc hides.
  using KernelAction = std::array<std::uintptr_t, 4>;  // The handler comes first.
  for (int number = 1; number < NSIG; ++number) {
    KernelAction action{};
    ::syscall(SYS_rt_sigaction, number, nullptr, action.data(), NSIG / 8);
    const bool is_ignored = action[0] == reinterpret_cast<std::uintptr_t>(SIG_IGN);
    if (!is_ignored || number == SIGHUP || number == SIGPIPE) continue;
    action = {};
    ::syscall(SYS_rt_sigaction, number, action.data(), nullptr, NSIG / 8);
  }
  return Fd(::signalfd(-1, &handled, SFD_NONBLOCK | SFD_CLOEXEC));
}

}  // namespace

std::string signal_name(int number) {
  const char* name = ::sigabbrev_np(number);
  return name ? format("SIG{}", name) : format("signal {}", number);
}

std::string describe(ExitStatus exit) {
  return exit.signal == 0 ? format("exited with status {}", exit.code)
                          : "killed by " + signal_name(exit.signal);
}

bool is_job_control(int number) { return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU; }

bool is_crash(int number) { return std::ranges::count(crash_signals, number) > 0; }

bool under_nohup() {
  struct sigaction action{};
  ::sigaction(SIGHUP, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

SignalWatch::SignalWatch(Loop& loop, bool with_crashes, std::function<void(ReceivedSignal)> on_signal)
    : on_signal_(std::move(on_signal)),
      watch_(loop, take_over_signals(with_crashes), [this] { read_signals(); }) {
  watch_.want_read(true);
}

void SignalWatch::read_signals() {
  std::array<signalfd_siginfo, 16> received;
  const ssize_t size = ::read(watch_.fd(), received.data(), sizeof(received));
  if (size <= 0) return;
  for (const auto& info : std::span(received).first(static_cast<std::size_t>(size) / sizeof(received[0]))) {
    const auto number = static_cast<int>(info.ssi_signo);
    // These two answer a write of Pillion's own, which fails with an error as well.
    const bool own_write =
        static_cast<pid_t>(info.ssi_pid) == ::getpid() && (number == SIGPIPE || number == SIGXFSZ);
    if (!own_write) on_signal_({number, info.ssi_code == SI_KERNEL, Pid{static_cast<pid_t>(info.ssi_pid)}});
  }
}

void raise_with_default_action(int number) {
  sigset_t only;
  ::sigemptyset(&only);
  ::sigaddset(&only, number);
  ::raise(number);
  ::pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  ::pthread_sigmask(SIG_BLOCK, &only, nullptr);
}

void die_of(int number) {
  ::prctl(PR_SET_DUMPABLE, 0);
  std::signal(number, SIG_DFL);
  raise_with_default_action(number);
  ::_exit(ExitStatus::killed_by(number).code);
}

}  // namespace pillion::os
