#include "os/session_leader.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "os/signals.hpp"

namespace pillion::os {
namespace {

void mirror(int status) {
  if (WIFSTOPPED(status)) return void(::raise(SIGSTOP));
  // The end of a session hangs up on its foreground group, and what is left there is for Pillion to end.
  ::tcsetpgrp(STDIN_FILENO, ::getpid());
  if (WIFSIGNALED(status)) die_of(WTERMSIG(status));
  ::_exit(WEXITSTATUS(status));
}

}  // namespace

void lead_session(pid_t program) {
  ::close_range(STDOUT_FILENO, ~0U, 0);
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  while (true) {
    for (int status = 0; ::waitpid(program, &status, WNOHANG | WUNTRACED) > 0;) mirror(status);
    const int number = ::sigwaitinfo(&all, nullptr);
    if (number > 0 && number != SIGCHLD) ::kill(number == SIGCONT ? -::getpgid(program) : program, number);
  }
}

}  // namespace pillion::os
