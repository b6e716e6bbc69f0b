#pragma once

#include <sys/types.h>

namespace pillion::os {

/// The main function of the process that stands between Pillion and a program on a terminal of Pillion's
/// making. The kernel ignores Ctrl-Z for a program whose parent is in another session, so this one leads the
/// program's session, as a login shell would. It passes signals on, stops when the program stops and ends as
/// it ends.
///
/// Call after a fork, with `program` as the youngest child and its terminal as stdin.
[[noreturn]] void lead_session(pid_t program);

}  // namespace pillion::os
