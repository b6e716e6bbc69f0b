#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/pid.hpp"

/// What /proc says. Where it is missing, or belongs to another PID namespace, it says nothing.
namespace pillion::os {

bool has_proc();

/// How many of this thread's reads of /proc failed for lack of a descriptor or memory. Compare it before and
/// after a call: if it rose, the answer may be incomplete.
std::uint64_t proc_misses();

/// A file in the process's folder there. Empty if there is no such folder.
std::string proc_path(Pid pid, std::string_view name);

std::vector<Pid> all_processes();

/// A line of its `status`, such as "State", without the name. Empty if it is gone.
std::string status_field(Pid pid, std::string_view name);

/// A line of its `limits`, such as "Max file locks": a number, or "unlimited". Empty if it is gone.
std::string soft_limit(Pid pid, std::string_view name);

/// 0 if it is gone or has none.
Pid parent_of(Pid pid);

/// The process, its parent, and so on.
std::vector<Pid> with_ancestors(Pid pid);

/// The inode of the nameless pipe that is its stdin, or 0.
ino_t input_pipe_of(Pid pid);

/// Whether it has this socket open. Nothing if Pillion may not look.
std::optional<bool> has_socket(Pid pid, ino_t socket);

/// Those forked by any of its threads.
std::vector<Pid> children_of(Pid parent);

/// `roots` and all their descendants, parents first.
std::vector<Pid> with_descendants(std::vector<Pid> roots);

/// A variable of the environment that the process was started with. Empty if it has no such.
std::string variable_of(Pid pid, std::string_view name);

/// What it runs now, which an exec changes. Empty for a zombie.
std::vector<std::string> command_line_of(Pid pid);

struct Usage {
  std::uint64_t memory_bytes = 0;  ///< Resident.
  double cpu_seconds = 0;          ///< With that of the descendants that have ended and were waited for.
};

Usage usage_of(const std::vector<Pid>& processes);

/// The memory that these processes hold, with each shared page counted once and no file cache. That takes the
/// kernel long, so while a quick upper bound is within `enough`, it gives that.
std::uint64_t own_memory(const std::vector<Pid>& tree, std::uint64_t enough);

/// The highest descriptor that this process has open.
std::optional<int> highest_descriptor();

/// Reads a list of pids with spaces or newlines between them.
std::vector<Pid> read_pids(const std::string& path);

}  // namespace pillion::os
