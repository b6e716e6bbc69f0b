#include "logs/rotating_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <sys/file.h>
#include <algorithm>
#include <cstdio>

#include "base/file.hpp"

namespace pillion::logs {
namespace {

/// How far past its size a file may grow for the sake of ending with a whole line.
constexpr std::uint64_t longest_last_line = std::uint64_t{64} << 10U;

/// How many of the bytes complete a file of this size. Nothing if it is not complete with all of them.
std::optional<std::size_t> bytes_to_fill(std::uint64_t size, std::uint64_t max_size, std::string_view bytes) {
  const auto room_to = [size](std::uint64_t limit) { return limit - std::min(limit, size + 1); };
  const std::uint64_t last =
      std::min<std::uint64_t>(bytes.find('\n', room_to(max_size)), room_to(max_size + longest_last_line));
  return last < bytes.size() ? std::optional(last + 1) : std::nullopt;
}

bool leads_to(const std::string& path, const Fd& file) {
  struct stat named{};
  struct stat opened{};
  return ::stat(path.c_str(), &named) == 0 && ::fstat(file.get(), &opened) == 0 &&
         named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

}  // namespace

Result<> RotatingFile::append(const config::OutputFile& file, std::string_view bytes) {
  while (true) {
    const auto size = follow(file.path);
    if (!size) return std::unexpected(size.error());
    const bool rotates = size->has_value() && file.max_size.bytes > 0;
    const auto count = rotates ? bytes_to_fill(**size, file.max_size.bytes, bytes) : std::nullopt;
    if (Result<> written = write_all(fd_.get(), bytes.substr(0, count.value_or(bytes.size())));
        !written || !count)
      return written;
    bytes.remove_prefix(*count);
    // A file that grows too large is better than lines that are lost.
    if (const Result<> rotated = rotate(file); !rotated) {
      const Result<> rest = write_all(fd_.get(), bytes);
      return rest ? rotated : rest;
    }
  }
}

Result<std::optional<std::uint64_t>> RotatingFile::follow(const std::string& path) {
  if (!fd_ || !leads_to(path, fd_)) {
    fd_.reset();
    auto place = os::find_place(path);
    if (!place) return std::unexpected(place.error());
    place_ = std::move(*place);
    // A FIFO with no reader then fails, where it would hang.
    const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    fd_.reset(::openat(place_.folder.get(), place_.name.c_str(),
                       flags | (place_.is_descriptor ? 0 : O_NOFOLLOW), 0666));
  }
  struct stat opened{};
  if (!fd_ || ::fstat(fd_.get(), &opened) != 0) return fail_errno("cannot open it");
  return S_ISREG(opened.st_mode) && !place_.is_descriptor ? std::optional<std::uint64_t>(opened.st_size)
                                                          : std::nullopt;
}

Result<> RotatingFile::rotate(const config::OutputFile& file) const {
  if (file.backups == 0) return ::ftruncate(fd_.get(), 0) == 0 ? Result<>() : fail_errno("cannot empty it");
  // Another stream may have this file under another path, and be rotating it, or have done so.
  if (::flock(fd_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return {};
  const Result<> moved = leads_to(file.path, fd_) ? move_aside(file.backups) : Result<>();
  ::flock(fd_.get(), LOCK_UN);
  return moved;
}

Result<> RotatingFile::move_aside(unsigned backups) const {
  const int folder = place_.folder.get();
  const auto numbered = [&](unsigned number) {
    return number == 0 ? place_.name : format("{}.{}", place_.name, number);
  };
  unsigned last = 1;
  while (last < backups && ::faccessat(folder, numbered(last).c_str(), F_OK, 0) == 0) ++last;
  for (; last > 0; --last) {
    if (::renameat(folder, numbered(last - 1).c_str(), folder, numbered(last).c_str()) != 0 &&
        errno != ENOENT)
      return fail_errno("cannot rotate it");
  }
  return {};
}

}  // namespace pillion::logs
