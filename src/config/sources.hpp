#pragma once

#include <string>

#include "config/dotenv.hpp"
#include "config/load.hpp"
#include "config/problems.hpp"
#include "config/setting.hpp"
#include "config/value.hpp"

namespace pillion::config {

/// Everything that the user wrote, with the strongest source's value for each setting.
struct Sources {
  std::string file{};    ///< Absolute. Empty if there is none.
  std::string folder{};  ///< The file's, or for `up` with no file the working directory.
  bool is_procfile = false;
  std::string dotenv_file{};  ///< The .env beside a Procfile, spelled as the Procfile is in messages.
  Dotenv dotenv{};
  Values globals{};
  /// Secrets given as a variable's value, by the key of their file's setting, which is then not in `globals`.
  Values secrets{};
  std::vector<ProcessValues> processes{};
  bool file_was_read = true;  ///< If not, what seems to be missing may be in the file.
};

/// Takes the settings of this scope from the file, the variables and the flags.
Sources gather(const Request& request, Scope scope, Problems& problems);

}  // namespace pillion::config
