#pragma once

#include "config/supervisord/traced.hpp"

namespace pillion::config::supervisord {

struct Pairs {
  TracedVariables variables{};
  /// The parts that gave names, quotes or commas, and so could not stay references.
  std::vector<Traced::Part> dissolved{};
  bool drops_text = false;  ///< As supervisord does, at a "#" or a stray mark outside quotes.
};

/// Reads the value of `environment`: `A=b,C="d,e"`. A variable that is named inside a value arrives whole,
/// whatever it holds. An error holds no value.
Result<Pairs> parse_pairs(const Traced& written);

}  // namespace pillion::config::supervisord
