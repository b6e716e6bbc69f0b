#include "os/lock.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "os/socket.hpp"

namespace pillion::os {

Result<Fd> lock_file(const std::string& path) {
  Fd file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file || ::flock(file.get(), LOCK_EX | LOCK_NB) != 0) return fail_errno(path);
  return file;
}

Result<Fd> lock_name(std::string_view name) {
  // FNV-1a, because every release and build of Pillion must arrive at the same address.
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : name) hash = (hash ^ byte) * 0x100000001b3;
  auto socket = bind_unix(format("@pillion-lock-{:016x}", hash), SOCK_STREAM, 0);
  if (!socket && socket.error().code == EADDRINUSE) socket.error().code = EWOULDBLOCK;
  return socket;
}

}  // namespace pillion::os
