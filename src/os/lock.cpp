#include "os/lock.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "base/text.hpp"
#include "os/socket.hpp"

namespace pillion::os {

Result<Fd> lock_file(const std::string& path) {
  Fd file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file || ::flock(file.get(), LOCK_EX | LOCK_NB) != 0) return fail_errno(path);
  return file;
}

Result<Fd> lock_name(std::string_view name) {
  auto socket = bind_unix(format("@pillion-lock-{:016x}", stable_hash(name)), SOCK_STREAM, 0);
  if (!socket && socket.error().code == EADDRINUSE) socket.error().code = EWOULDBLOCK;
  return socket;
}

}  // namespace pillion::os
