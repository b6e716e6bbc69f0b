#pragma once

#include <string>

#include "base/fd.hpp"
#include "base/result.hpp"

/// Learning that a file has gone, through inotify, and of nothing that happens beside it.
namespace pillion::os {

/// A non-blocking descriptor, which turns readable when a watched path may have changed. A user has few.
Result<Fd> open_path_watch();

/// Watches for the removal, replacement or renaming of the file, and of each folder above it that may be
/// read. What is missing is passed over, and watching twice is harmless. Blocks.
Result<> watch_path(const Fd& watch, const std::string& path);

/// Reads all that the descriptor holds.
void clear_path_watch(int watch);

}  // namespace pillion::os
