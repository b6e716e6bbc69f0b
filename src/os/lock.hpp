#pragma once

#include <string>
#include <string_view>

#include "base/fd.hpp"
#include "base/result.hpp"

/// Locks that last as long as their descriptor, so that no crash leaves one behind.
/// When another process has the lock, the error's code is EWOULDBLOCK.
namespace pillion::os {

/// Creates the file if it is missing.
Result<Fd> lock_file(const std::string& path);

/// A lock on any text, among all users of this host's network namespace. It needs no writable directory.
Result<Fd> lock_name(std::string_view name);

/// A lock on a path as this mount namespace sees it, which outlasts the removal of what is there. It is a
/// listening socket, for `wake_lock_holder`. Anybody can take such a name, so only this user's processes and
/// root's count as having it; others cause a failure with another code.
Result<Fd> lock_path(std::string_view path);

/// Makes the holder of `lock_path` look at its files. Never blocks.
void wake_lock_holder(std::string_view path);

/// "device:inode:birth". Unlike `file_identity`, it also tells a file from an earlier one with the same
/// inode, where the file system records births. Empty if that fails.
std::string lock_identity(const std::string& path);

}  // namespace pillion::os
