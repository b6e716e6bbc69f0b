#pragma once

#include <string>

#include "base/fd.hpp"
#include "base/result.hpp"

/// Tells, through inotify, when a file has gone. Changes to other files in its folder wake nobody.
namespace pillion::os {

/// A non-blocking descriptor, which turns readable when a watched path may have changed.
/// The kernel allows each user only a few of these.
Result<Fd> open_path_watch();

/// Watches for the removal, replacement or renaming of the file, and of each folder above it that may be
/// read. What is missing is passed over, and watching twice is harmless. Blocks.
Result<> watch_path(const Fd& watch, const std::string& path);

/// Reads all that the descriptor holds.
void clear_path_watch(int watch);

}  // namespace pillion::os
