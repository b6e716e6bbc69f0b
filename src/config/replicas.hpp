#pragma once

#include "config/config.hpp"

/// The rules for the copies of a process, which hold for a file, for `--scale` and for `pillion scale` alike.
namespace pillion::config {

/// "web=3".
struct Scale {
  std::string process;
  unsigned count;
};
Result<Scale> parse_scale(std::string_view text);

/// Fails, with the cure, if the process cannot work with that many copies.
Result<> check_count(const Process& process, unsigned count);

/// The fixed ports of that many copies: none, or `port` and those after it.
struct PortRange {
  unsigned first = 0;
  unsigned end = 0;

  bool overlaps(PortRange other) const { return std::max(first, other.first) < std::min(end, other.end); }
};
PortRange ports_of(const Process& process, unsigned count);

/// The first namespace that both serve, or null.
const std::string* common_namespace(const Process& left, const Process& right);

/// The key of the first probe or hook that calls this port of loopback by its number, or with no `port`, any.
std::optional<std::string_view> call_to_fixed_port(const Process& process, std::optional<std::uint16_t> port);

/// Whether the two differ only in how many children there are and how those are replaced.
bool same_children(const Process& left, Process right);

/// Whether children of the two may serve side by side, so that they can be replaced one at a time.
bool may_run_together(const Process& left, const Process& right, unsigned count);

}  // namespace pillion::config
