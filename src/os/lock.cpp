#include "os/lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "os/socket.hpp"

namespace pillion::os {
namespace {

std::string lock_address(std::string_view name) { return format("@pillion-lock-{:016x}", stable_hash(name)); }

/// Containers that share a network have different files at one path.
std::string path_lock_name(std::string_view path) {
  return format("{} {} {}", path, file_identity("/proc/self/ns/mnt"), file_identity("/"));
}

}  // namespace

Result<Fd> lock_file(const std::string& path) {
  Fd file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file || ::flock(file.get(), LOCK_EX | LOCK_NB) != 0) return fail_errno(path);
  return file;
}

Result<Fd> lock_name(std::string_view name) {
  auto socket = bind_unix(lock_address(name), SOCK_STREAM, 0);
  if (!socket && socket.error().code == EADDRINUSE) socket.error().code = EWOULDBLOCK;
  return socket;
}

Result<Fd> lock_path(std::string_view path) {
  const std::string name = path_lock_name(path);
  auto lock = lock_name(name);
  if (lock && ::listen(lock->get(), SOMAXCONN) != 0) return fail_errno(path);
  if (lock || lock.error().code != EWOULDBLOCK) return lock;

  const auto holder = connect_unix(lock_address(name));
  if (!holder || !peer_is_same_user_or_root(holder->get())) lock.error().code = EADDRINUSE;
  return lock;
}

void wake_lock_holder(std::string_view path) {
  std::ignore = connect_unix(lock_address(path_lock_name(path)));
}

std::string lock_identity(const std::string& path) {
  struct statx status{};
  if (::statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_BTIME, &status) != 0) return file_identity(path);
  if ((status.stx_mask & STATX_BTIME) == 0) status.stx_btime = {};
  return format("{}.{}:{}:{}.{}", status.stx_dev_major, status.stx_dev_minor, status.stx_ino,
                status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

}  // namespace pillion::os
