#pragma once

#include <string_view>

#include "base/fd.hpp"
#include "base/result.hpp"
#include "config/config.hpp"
#include "os/file_place.hpp"

namespace pillion::logs {

/// Appends to a file that other programs read, and may move or truncate. At its `max_size` it becomes FILE.1,
/// which becomes FILE.2, and so on. A device or a FIFO is never rotated. It blocks, and is for one thread.
class RotatingFile {
 public:
  /// Creates the file if it is missing, even for no bytes.
  Result<> append(const config::OutputFile& file, std::string_view bytes);

 private:
  /// Opens what is at the path now, unless that is open. Gives its size, if it is a regular file.
  Result<std::optional<std::uint64_t>> follow(const std::string& path);
  Result<> rotate(const config::OutputFile& file) const;
  Result<> move_aside(unsigned backups) const;

  os::FilePlace place_;
  Fd fd_;
};

}  // namespace pillion::logs
