#pragma once

#include <cstdlib>

#include "base/text.hpp"

namespace pillion::test {

/// For PILLION_SEED and PILLION_SEEDS.
inline std::optional<std::uint64_t> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text ? parse_integer<std::uint64_t>(text) : std::nullopt;
}

}  // namespace pillion::test
