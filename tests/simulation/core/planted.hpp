#pragma once

#include <string_view>
#include <vector>

namespace pillion::test {

/// A mistake that plant.py has put in a copy of Pillion's sources.
struct Bug {
  std::string_view name;
  std::string_view promise;  ///< The one that it breaks.
  bool is_for_jobs;          ///< `play_jobs` is to catch it.
};

extern const std::vector<Bug> bugs;

/// The name of the bug that is switched on, if any.
inline std::string_view planted_bug;

inline bool is_planted(std::string_view name) { return name == planted_bug; }

}  // namespace pillion::test
