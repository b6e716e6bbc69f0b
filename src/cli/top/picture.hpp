#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "cli/status_rows.hpp"
#include "cli/top/screen.hpp"

namespace pillion::cli::top {

/// All that `top` shows.
struct Scene {
  struct Server {
    std::string name;
    bool is_well;
  };

  std::string title{};
  std::string trouble{};  ///< With Pillion itself.
  std::vector<Server> servers{};
  std::vector<StatusRow> rows{};
  std::map<std::string, double> cpu_percent{};  ///< By the row's name.
  std::size_t selected = 0;
  std::size_t first_shown = 0;
  std::string log_of{};  ///< Empty for all processes.
  std::string message{};
  bool message_is_bad = false;
  bool has_colour = true;
};

/// How many of the rows the table has room for.
std::size_t table_height(const Scene& scene, Size size);

/// One string for each row of the terminal. `log` ends with the newest lines, as `pillion logs --json` has
/// them.
std::vector<std::string> draw(const Scene& scene, std::string_view log, Size size, WallTime now);

}  // namespace pillion::cli::top
