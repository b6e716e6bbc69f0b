#pragma once

#include "config/load.hpp"

namespace pillion::config {

struct Imported {
  std::string toml{};
  std::vector<std::string> warnings{};
};

/// The pillion.toml that, in the same folder, does what a supervisord.conf or a Procfile does. Variables stay
/// references wherever they can, and then need not be set. Otherwise as `load`.
Result<Imported> import_file(const std::string& file, const Environment& environment);

}  // namespace pillion::config
