#pragma once

#include <string>

#include "base/result.hpp"

namespace pillion::os {

/// Copies this program to `directory`/pillion, for any user to run, making the directory if need be.
/// Whoever runs that path meanwhile gets the old file or the new one.
Result<> install_self(const std::string& directory);

}  // namespace pillion::os
