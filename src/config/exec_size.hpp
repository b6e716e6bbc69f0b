#pragma once

#include <cstddef>

#include "base/result.hpp"
#include "config/config.hpp"

/// How much Linux passes to a program that it starts.
namespace pillion::config {

/// For the length of one argument, or of one NAME=VALUE.
Result<> check_exec_string(std::size_t bytes);

/// For all the arguments and variables of a child together.
class ExecTotal {
 public:
  explicit ExecTotal(const Environment& inherited);

  /// Passes what has a string that is too long by itself, which `check_exec_string` names better.
  Result<> check(const Command& command, const Environment& own) const;

 private:
  const Environment& inherited_;
  std::size_t inherited_bytes_ = 0;
  std::size_t limit_;
};

}  // namespace pillion::config
