#include "state/damage.hpp"

#include <cstdio>

#include "base/file.hpp"
#include "base/log.hpp"

namespace pillion::state {

void set_aside(const std::string& path, std::string_view problem, std::string_view loss) {
  std::string aside = path + ".damaged";
  for (int count = 2; file_exists(aside); ++count) aside = format("{}.damaged.{}", path, count);
  std::rename(path.c_str(), aside.c_str());
  log::warning("{}; it is now {}, and {}", problem, aside, loss);
}

}  // namespace pillion::state
