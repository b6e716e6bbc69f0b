#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.hpp"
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
  bool is_for_import =
      false;  ///< Only what the files say counts, and a variable that they name may be unset.
};

/// This program's own variables.
Environment current_environment();

/// Whether to look on this machine for the processes' programs, folders and users. To run, Pillion does not:
/// a process that cannot be spawned fails alone, and is tried again.
enum class Missing { ignored, warning, error };

/// Reads the files that the request names, and checks everything. Blocks on them; for any thread.
/// An error lists every problem, one to a line, and holds no secret and no value of a .env file.
Result<Config> load(const Request& request, Missing missing = Missing::ignored);

/// Where a running Pillion keeps its things.
struct Location {
  std::vector<std::string> sockets{};  ///< To be tried in this order. Empty if the socket is `none`.
  std::string state_dir{};             ///< Empty for none.
  /// If not empty, only a Pillion that runs a file of this one's folder is meant.
  std::string file{};
  /// If not empty, the user has named a file, and only a Pillion that runs one of this name is meant.
  std::string file_name{};
};

/// What `up` makes of the same flags, variables and file, even if the file has since become invalid or a
/// secret is unreadable. The shipped unit's socket comes last, unless the user named a socket, or a state
/// directory by flag or variable. Fails only for a bad flag or variable.
Result<Location> locate(const Flags& flags, const Environment& environment, const std::string& file = {});

}  // namespace pillion::config
