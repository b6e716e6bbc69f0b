#include "os/inheritance.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

namespace pillion::os {

Inheritance become_supervisor() {
  Inheritance inherited;

  // Else a socket could become "stdout". Closed on exec, so that a child finds it closed as the caller left
  // it.
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(standard, F_GETFD) < 0) ::open("/dev/null", O_RDWR | O_CLOEXEC);
  }

  ::getrlimit(RLIMIT_NOFILE, &inherited.descriptor_limit);
  const rlimit raised{inherited.descriptor_limit.rlim_max, inherited.descriptor_limit.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &raised);
  return inherited;
}

void hide_from_children() { ::prctl(PR_SET_DUMPABLE, 0); }

}  // namespace pillion::os
