#pragma once

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "base/result.hpp"

/// Blocking file helpers, for any thread.
namespace pillion {

/// The whole file. One longer than `limit` bytes fails with EFBIG.
Result<std::string> read_file(const std::string& path, std::size_t limit);

/// Writes everything, waiting if another program made the descriptor non-blocking, and briefly if the kernel
/// is short of memory.
Result<> write_all(int fd, std::string_view bytes);

/// Puts `bytes` at `path` through a rename, and syncs: a crash leaves the old file or the new one.
Result<> replace_file(const std::string& path, std::string_view bytes, mode_t mode = 0600);

/// Waits until the disk has this file or folder as it is now.
Result<> sync_file(const std::string& path);

/// A check that a writing thread makes before it changes files. If it fails, the files are left alone.
using WriteGuard = std::function<Result<>()>;

/// Creates the directory and its missing parents, private to the owner.
Result<> make_private_directories(const std::string& path);

/// "device:inode", which no two files share. Empty if there is no such file.
std::string file_identity(const std::string& path);

inline bool file_exists(const std::string& path) { return !file_identity(path).empty(); }

/// Differs once the file has been written or replaced. Empty unless it is a regular file.
std::string file_stamp(const std::string& path);

/// What a symbolic link holds. Empty if the path is no link.
std::string link_target(const std::string& path);

/// "/a/b" for "/a/b/c"; "." for a bare name.
std::string parent_directory(std::string_view path);

/// "c" for "/a/b/c".
std::string_view base_name(std::string_view path);

}  // namespace pillion
