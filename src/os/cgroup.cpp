#include "os/cgroup.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "os/proc.hpp"

namespace pillion::os {

std::optional<std::string> delegated_cgroup() {
  constexpr std::string_view unified = "0::";
  const std::string memberships = read_file("/proc/self/cgroup", 65536).value_or("");
  for (const std::string_view line : split(memberships, '\n')) {
    if (!line.starts_with(unified)) continue;
    for (const char* mount : {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"}) {
      std::string path = format("{}{}", mount, line.substr(unified.size()));
      char mark = 0;  // systemd sets it for Delegate=yes.
      if (::getxattr(path.c_str(), "user.delegate", &mark, 1) == 1 && mark == '1') return path;
    }
  }
  return std::nullopt;
}

std::unique_ptr<Cgroup> Cgroup::create(std::string path) {
  if (::mkdir(path.c_str(), 0755) != 0) return nullptr;
  return std::make_unique<Cgroup>(std::move(path));
}

Cgroup::~Cgroup() { ::rmdir(path_.c_str()); }

Fd Cgroup::open_for_joining() const {
  return Fd(::open((path_ + "/cgroup.procs").c_str(), O_WRONLY | O_CLOEXEC));
}

std::vector<Pid> Cgroup::members() const { return read_pids(path_ + "/cgroup.procs"); }

void Cgroup::kill() const {
  const Fd trigger(::open((path_ + "/cgroup.kill").c_str(), O_WRONLY | O_CLOEXEC));
  if (trigger) std::ignore = write_all(trigger.get(), "1");
}

}  // namespace pillion::os
