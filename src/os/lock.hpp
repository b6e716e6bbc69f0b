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

}  // namespace pillion::os
