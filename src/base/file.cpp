#include "base/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <climits>
#include <cstdio>

#include "base/fd.hpp"

namespace pillion {

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!file) return fail_errno(path);
  std::string text;
  std::array<char, 16384> chunk;
  while (text.size() <= limit) {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(file.get(), chunk.data(), chunk.size()));
    if (count < 0) return fail_errno(path);
    if (count == 0) return text;
    text.append(chunk.data(), static_cast<std::size_t>(count));
  }
  return std::unexpected(Error{format("{}: larger than the limit of {} bytes", path, limit), EFBIG});
}

Result<> write_all(int fd, std::string_view bytes) {
  for (int waits_left = 5; !bytes.empty();) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      is_ready(fd, POLLOUT, -1);
    } else if ((errno == ENOMEM || errno == ENOBUFS) && waits_left > 0) {
      --waits_left;
      ::poll(nullptr, 0, 10);
    } else if (errno != EINTR) {
      return fail_errno("cannot write");
    }
  }
  return {};
}

Result<> replace_file(const std::string& path, std::string_view bytes, mode_t mode) {
  const std::string draft = path + ".new";
  const Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, mode));
  if (!file) return fail_errno(draft);
  if (!write_all(file.get(), bytes) || ::fchmod(file.get(), mode) != 0 || ::fsync(file.get()) != 0 ||
      ::rename(draft.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    ::unlink(draft.c_str());
    return fail_errno(path, cause);
  }
  std::ignore = sync_file(parent_directory(path));
  return {};
}

Result<> sync_file(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file || ::fsync(file.get()) != 0) return fail_errno(path);
  return {};
}

Result<> make_private_directories(const std::string& path) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string step = path.substr(0, end);
    if (::mkdir(step.c_str(), 0700) != 0 && errno != EEXIST) return fail_errno(step);
  }
  return {};
}

std::string file_identity(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? format("{}:{}", status.st_dev, status.st_ino) : "";
}

std::string file_stamp(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
  return format("{}:{}:{}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

std::string link_target(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = ::readlink(path.c_str(), target.data(), target.size());
  return size < 0 ? "" : std::string(target.data(), size);
}

std::string parent_directory(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace pillion
