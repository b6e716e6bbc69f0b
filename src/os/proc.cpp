#include "os/proc.hpp"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/file.hpp"
#include "base/shortage.hpp"
#include "base/text.hpp"

namespace pillion::os {
namespace {

constexpr std::size_t proc_file_limit = std::size_t{16} << 20U;

using Directory = std::unique_ptr<DIR, int (*)(DIR*)>;

thread_local std::uint64_t misses = 0;

Directory open_directory(const std::string& path) {
  Directory directory(::opendir(path.c_str()), ::closedir);
  if (!directory && is_shortage(errno)) ++misses;
  return directory;
}

std::string read_proc(const std::string& path) {
  auto text = read_file(path, proc_file_limit);
  if (!text && is_shortage(text.error().code)) ++misses;
  return std::move(text).value_or("");
}

/// The number in a descriptor's link, such as "pipe:[7]". 0 if it is of another kind, or with errno set.
ino_t inode_behind(Pid pid, int fd, std::string_view opening) {
  errno = 0;
  const std::string target = link_target(proc_path(pid, format("fd/{}", fd)));
  if (!target.starts_with(opening)) return 0;
  return parse_integer<ino_t>(target.substr(opening.size(), target.find(']') - opening.size())).value_or(0);
}

std::vector<int> numbered_entries(const Directory& directory) {
  std::vector<int> numbers;
  while (const dirent* entry = directory ? ::readdir(directory.get()) : nullptr) {
    if (const auto number = parse_integer<int>(entry->d_name)) numbers.push_back(*number);
  }
  return numbers;
}

/// What follows `start` in the entry of the file that begins with it.
std::string rest_of_entry(const std::string& path, char separator, std::string_view start) {
  const std::string text = read_proc(path);
  for (const std::string_view entry : split(text, separator)) {
    if (entry.starts_with(start)) return std::string(entry.substr(start.size()));
  }
  return "";
}

/// The sum of two of a file's lines such as "RssAnon:  12 kB". Nothing if it lacks one.
std::optional<std::uint64_t> bytes_listed(const std::string& path, std::string_view first,
                                          std::string_view second) {
  const std::string text = read_proc(path);
  std::uint64_t sum = 0;
  for (const std::string_view name : {first, second}) {
    const std::size_t at = text.find(format("\n{}:", name));
    if (at == std::string::npos) return std::nullopt;
    const std::string_view rest = trim(std::string_view(text).substr(at + name.size() + 2));
    sum += 1024 * parse_integer<std::uint64_t>(rest.substr(0, rest.find(' '))).value_or(0);
  }
  return sum;
}

}  // namespace

/// The numbers in another namespace's /proc would name the wrong processes.
bool has_proc() {
  static const bool ours = parse_integer<pid_t>(link_target("/proc/self")) == ::getpid();
  return ours;
}

std::uint64_t proc_misses() { return misses; }

std::string proc_path(Pid pid, std::string_view name) {
  return has_proc() ? format("/proc/{}/{}", std::to_underlying(pid), name) : "";
}

std::vector<Pid> all_processes() {
  std::vector<Pid> pids;
  for (const int number : numbered_entries(open_directory(has_proc() ? "/proc" : "")))
    pids.push_back(Pid{number});
  return pids;
}

std::string status_field(Pid pid, std::string_view name) {
  return std::string(trim(rest_of_entry(proc_path(pid, "status"), '\n', format("{}:", name))));
}

std::string soft_limit(Pid pid, std::string_view name) {
  const std::string columns(trim(rest_of_entry(proc_path(pid, "limits"), '\n', name)));
  return columns.substr(0, columns.find(' '));
}

Pid parent_of(Pid pid) { return Pid{parse_integer<pid_t>(status_field(pid, "PPid")).value_or(0)}; }

std::vector<Pid> with_ancestors(Pid pid) {
  std::vector<Pid> line;
  for (; pid != Pid{0}; pid = parent_of(pid)) line.push_back(pid);
  return line;
}

ino_t input_pipe_of(Pid pid) { return inode_behind(pid, STDIN_FILENO, "pipe:["); }

std::optional<bool> has_socket(Pid pid, ino_t socket) {
  const Directory directory = open_directory(proc_path(pid, "fd"));
  bool refused = !directory && errno == EACCES;
  for (const int fd : numbered_entries(directory)) {
    if (inode_behind(pid, fd, "socket:[") == socket) return true;
    refused = refused || errno == EACCES;
  }
  // A zombie's descriptors are root's to see, but it has none.
  return refused && !status_field(pid, "State").starts_with('Z') ? std::nullopt : std::optional(false);
}

std::vector<Pid> read_pids(const std::string& path) {
  std::string text = read_proc(path);
  std::ranges::replace(text, '\n', ' ');
  std::vector<Pid> pids;
  for (const std::string_view word : split(text, ' ')) {
    if (const pid_t pid = parse_integer<pid_t>(word).value_or(0); pid > 0) pids.push_back(Pid{pid});
  }
  return pids;
}

std::vector<Pid> children_of(Pid parent) {
  const std::string tasks = proc_path(parent, "task");
  std::vector<Pid> children;
  for (const int thread : numbered_entries(open_directory(tasks))) {
    std::ranges::copy(read_pids(format("{}/{}/children", tasks, thread)), std::back_inserter(children));
  }
  return children;
}

std::vector<Pid> with_descendants(std::vector<Pid> roots) {
  for (std::size_t next = 0; next < roots.size(); ++next) {
    std::ranges::copy(children_of(roots[next]), std::back_inserter(roots));
  }
  return roots;
}

std::string variable_of(Pid pid, std::string_view name) {
  return rest_of_entry(proc_path(pid, "environ"), '\0', format("{}=", name));
}

std::vector<std::string> command_line_of(Pid pid) {
  const std::string text = read_proc(proc_path(pid, "cmdline"));
  const auto words = split(text, '\0');
  return {words.begin(), words.end()};
}

Usage usage_of(const std::vector<Pid>& processes) {
  // The places in `stat`, counted from the end of the program's name, which may hold anything.
  constexpr std::size_t first_time = 11;
  constexpr std::size_t times = 4;
  constexpr std::size_t resident = 21;
  std::uint64_t pages = 0;
  std::uint64_t ticks = 0;
  for (const Pid pid : processes) {
    const std::string text = read_proc(proc_path(pid, "stat"));
    const auto fields = split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
    if (fields.size() <= resident) continue;
    pages += parse_integer<std::uint64_t>(fields[resident]).value_or(0);
    for (std::size_t at = first_time; at < first_time + times; ++at)
      ticks += parse_integer<std::uint64_t>(fields[at]).value_or(0);
  }
  return {pages * static_cast<std::uint64_t>(::getpagesize()),
          static_cast<double>(ticks) / static_cast<double>(::sysconf(_SC_CLK_TCK))};
}

std::uint64_t own_memory(const std::vector<Pid>& tree, std::uint64_t enough) {
  const auto resident = [](Pid pid) {
    return bytes_listed(proc_path(pid, "status"), "RssAnon", "RssShmem").value_or(0);
  };
  std::uint64_t sum = 0;
  for (const Pid pid : tree) sum += resident(pid);
  if (sum <= enough) return sum;
  sum = 0;
  for (const Pid pid : tree) {
    // Only a user who may trace a process is told its share.
    const auto share = bytes_listed(proc_path(pid, "smaps_rollup"), "Pss_Anon", "Pss_Shmem");
    sum += share ? *share : resident(pid);
  }
  return sum;
}

std::optional<int> highest_descriptor() {
  const Directory directory(::opendir("/proc/self/fd"), ::closedir);
  std::vector<int> open = numbered_entries(directory);
  if (directory) std::erase(open, ::dirfd(directory.get()));
  if (open.empty()) return std::nullopt;
  return std::ranges::max(open);
}

}  // namespace pillion::os
