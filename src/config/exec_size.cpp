#include "config/exec_size.hpp"

#include <unistd.h>

#include <algorithm>

namespace pillion::config {
namespace {

/// The kernel's MAX_ARG_STRLEN, which counts the closing NUL.
std::size_t exec_string_limit() { return 32 * static_cast<std::size_t>(::getpagesize()); }

/// A quarter of the limit of the stack, and 6 MiB at most.
std::size_t exec_total_limit() {
  return std::min<std::size_t>(static_cast<std::size_t>(::sysconf(_SC_ARG_MAX)), 6 << 20);
}

constexpr std::size_t nul_and_pointer = 1 + sizeof(char*);

std::size_t length_of(const Environment::value_type& variable) {
  return variable.first.size() + 1 + variable.second.size();
}

}  // namespace

Result<> check_exec_string(std::size_t bytes) {
  if (bytes < exec_string_limit()) return {};
  return fail(
      "is {} bytes long, and Linux passes less than {} KiB in one variable or argument; "
      "put the text in a file",
      bytes, exec_string_limit() >> 10);
}

ExecTotal::ExecTotal(const Environment& inherited) : inherited_(inherited), limit_(exec_total_limit()) {
  for (const auto& variable : inherited) inherited_bytes_ += length_of(variable) + nul_and_pointer;
}

Result<> ExecTotal::check(const Command& command, const Environment& own) const {
  std::size_t total = inherited_bytes_;
  std::size_t longest = 0;
  const auto count = [&](std::size_t length) {
    total += length + nul_and_pointer;
    longest = std::max(longest, length);
  };
  for (const std::string& argument : command.argv) count(argument.size());
  for (const auto& variable : own) {
    count(length_of(variable));
    if (const auto replaced = inherited_.find(variable.first); replaced != inherited_.end())
      total -= length_of(*replaced) + nul_and_pointer;
  }
  if (total <= limit_ || longest >= exec_string_limit()) return {};
  return fail(
      "its arguments and variables take {} KiB together, and Linux passes {} KiB here; "
      "put the largest in files",
      (total + 1023) >> 10, limit_ >> 10);
}

}  // namespace pillion::config
