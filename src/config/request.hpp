#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/config.hpp"

namespace pillion::config {

/// Every value given for each flag, by the flag's name without its dashes. A toggle's is "true" or "false".
using Flags = std::map<std::string, std::vector<std::string>, std::less<>>;

/// All that a configuration is made from, apart from the files that it names.
struct Request {
  Mode mode = Mode::up;
  Flags flags{};
  Environment environment{};
  std::string file{};      ///< For `up`: a file, or a folder to look in. Empty for the working one.
  bool needs_file = true;  ///< If not, a working directory with no file gives no processes.
  std::vector<std::string> command{};  ///< For `run` and `shim`.
};

/// This program's own variables.
Environment current_environment();

}  // namespace pillion::config
