#include "os/inheritance.hpp"

#include <fcntl.h>
#include <nss.h>
#include <sys/prctl.h>

#include <algorithm>

#include "base/fd.hpp"
#include "os/proc.hpp"

namespace pillion::os {

Inheritance become_supervisor() {
  Inheritance inherited;
  if (const auto highest = highest_descriptor()) inherited.first_own_descriptor = std::max(*highest + 1, 3);
  ::prctl(PR_SET_DUMPABLE, 0);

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

void use_built_in_name_services() {
#ifdef PILLION_STATIC
  ::__nss_configure_lookup("hosts", "files dns");
  for (const char* database : {"passwd", "group", "initgroups"}) ::__nss_configure_lookup(database, "files");
#endif
}

}  // namespace pillion::os
