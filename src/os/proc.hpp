#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/pid.hpp"

/// What /proc says. Where it is missing, or belongs to another PID namespace, it says nothing.
namespace pillion::os {

/// Those forked by any of its threads.
std::vector<Pid> children_of(Pid parent);

/// `roots` and all their descendants, parents first.
std::vector<Pid> with_descendants(std::vector<Pid> roots);

/// A variable of the environment that the process was started with.
std::optional<std::string> variable_of(Pid pid, std::string_view name);

/// What it runs now, which an exec changes. Empty for a zombie.
std::vector<std::string> command_line_of(Pid pid);

/// The resident memory of a process and its descendants, in bytes.
std::uint64_t tree_memory(Pid root);

/// The highest descriptor that this process has open.
std::optional<int> highest_descriptor();

/// Reads a list of pids with spaces or newlines between them.
std::vector<Pid> read_pids(const std::string& path);

}  // namespace pillion::os
