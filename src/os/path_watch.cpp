#include "os/path_watch.hpp"

#include <sys/inotify.h>

#include <array>

namespace pillion::os {

Result<Fd> open_path_watch() {
  Fd watch(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (!watch) return fail_errno("inotify");
  return watch;
}

Result<> watch_path(const Fd& watch, const std::string& path) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    // The removal of a file that is still open shows only as a change in its count of links.
    const std::uint32_t events = IN_DELETE_SELF | IN_MOVE_SELF | (end == std::string::npos ? IN_ATTRIB : 0);
    const std::string step = path.substr(0, end);
    if (::inotify_add_watch(watch.get(), step.c_str(), events | IN_DONT_FOLLOW) >= 0) continue;
    if (errno == ENOSPC || errno == ENOMEM) return fail_errno("inotify");
  }
  return {};
}

void clear_path_watch(int watch) {
  std::array<char, 4096> events;
  while (::read(watch, events.data(), events.size()) > 0) {
  }
}

}  // namespace pillion::os
