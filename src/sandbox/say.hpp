#pragma once

#include <unistd.h>

#include "base/file.hpp"

namespace pillion::sandbox {

/// One line on stderr, under the sandbox's name, since Pillion often shares the terminal.
inline void say(std::string_view text) {
  std::ignore = write_all(STDERR_FILENO, format("pillion-sandbox: {}\n", text));
}

}  // namespace pillion::sandbox
