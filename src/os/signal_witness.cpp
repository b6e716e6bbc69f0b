#include "os/signal_witness.hpp"

#include <fcntl.h>
#include <sys/prctl.h>

#include <csignal>

#include "os/channel.hpp"

namespace pillion::os {
namespace {

struct Sighting {
  std::int64_t signal = 0;
  Instant when{};
};

[[noreturn]] void report_signals(pid_t pillion, int reports) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::prctl(PR_SET_NAME, "pillion-witness");
  ::dup2(reports, STDIN_FILENO);
  ::close_range(STDOUT_FILENO, ~0U, 0);
  ::fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
  sigset_t all;
  ::sigfillset(&all);
  while (::getppid() == pillion) {
    const Sighting sighting{::sigwaitinfo(&all, nullptr), BootClock::now()};
    std::ignore = ::write(STDIN_FILENO, &sighting, sizeof(sighting)) > 0;
  }
  ::_exit(0);
}

}  // namespace

SignalWitness::SignalWitness() {
  auto pipe = open_pipe();
  if (!pipe) return;
  const pid_t pillion = ::getpid();
  if (::fork() == 0) report_signals(pillion, pipe->theirs.get());
  reports_ = std::move(pipe->ours);
}

bool SignalWitness::also_got(ReceivedSignal signal) const {
  if (signal.sender != Pid{::getppid()} || signal.number == SIGCONT) return false;
  const Instant began = BootClock::now();
  Sighting sighting;
  while (is_ready(reports_.get(), POLLIN, 50) && ::read(reports_.get(), &sighting, sizeof(sighting)) > 0) {
    if (sighting.signal == signal.number && sighting.when > began - 1s) return true;
  }
  return false;
}

}  // namespace pillion::os
