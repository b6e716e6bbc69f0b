#pragma once

#include <string>

#include "base/fd.hpp"
#include "base/result.hpp"

namespace pillion::os {

/// Where a file is, or would be, with no link left to follow.
struct FilePlace {
  Fd folder{};
  std::string name{};
  bool is_descriptor = false;  ///< Such as /proc/self/fd/1, which is a link that only the kernel can follow.
};

/// For an absolute path. Another user's link is followed only into a folder that that user could write to
/// anyway, so that nobody can aim Pillion's writes at somebody else's file. It blocks.
Result<FilePlace> find_place(const std::string& path);

}  // namespace pillion::os
