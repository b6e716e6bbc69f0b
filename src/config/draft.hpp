#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "config/problems.hpp"
#include "config/value.hpp"

namespace pillion::config {

/// What the settings are read into, before the rules that span several of them are applied.
struct Draft {
  Config config{};
  Core core{};
  bool core_enabled = true;
  Pinboard pinboard{};

  Process process{};
  Probe ready{};
  Probe live{};
  bool ready_notify = false;
  std::vector<std::string> env_files{};
};

/// Reads each value into its field, or reports why not.
void read_values(const Values& values, bool per_process, Draft& draft, Problems& problems);

}  // namespace pillion::config
