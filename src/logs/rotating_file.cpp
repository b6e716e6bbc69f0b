#include "logs/rotating_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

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
  struct stat named{};
  struct stat opened{};
  const bool is_open = fd_ && ::stat(path.c_str(), &named) == 0 && ::fstat(fd_.get(), &opened) == 0 &&
                       named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
  if (!is_open) {
    fd_.reset();
    // A FIFO with no reader then fails, where it would hang.
    fd_.reset(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666));
    if (!fd_ || ::fstat(fd_.get(), &opened) != 0) return fail_errno("cannot open it");
  }
  return S_ISREG(opened.st_mode) ? std::optional<std::uint64_t>(opened.st_size) : std::nullopt;
}

Result<> RotatingFile::rotate(const config::OutputFile& file) const {
  if (file.backups == 0) return ::ftruncate(fd_.get(), 0) == 0 ? Result<>() : fail_errno("cannot empty it");
  const auto numbered = [&](unsigned number) {
    return number == 0 ? file.path : format("{}.{}", file.path, number);
  };
  unsigned last = 1;
  while (last < file.backups && file_exists(numbered(last))) ++last;
  for (; last > 0; --last) {
    if (::rename(numbered(last - 1).c_str(), numbered(last).c_str()) != 0 && errno != ENOENT)
      return fail_errno("cannot rotate it");
  }
  return {};
}

}  // namespace pillion::logs
