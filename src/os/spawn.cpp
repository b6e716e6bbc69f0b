#include "os/spawn.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstddef>

#include "base/fd.hpp"
#include "base/text.hpp"
#include "os/session_leader.hpp"

// libc's clone, under the name that the sanitizers do not mistake for a fork.
extern "C" decltype(::clone) plain_clone asm("__clone");

namespace pillion::os {
namespace {

/// All that the child needs, made beforehand: it shares our memory until its exec, so it may not allocate,
/// lock or call libc beyond `syscall`. It leaves the cause of a failure here.
struct Launch {
  const SpawnPlan& plan;
  pid_t parent = ::getpid();
  std::vector<char*> candidates{};
  std::vector<char*> argv{};  ///< Begins with a spare slot, for /bin/sh.
  std::vector<char*> envp{};
  std::vector<char*> pid_places{};  ///< In `envp`, each with room for a pid.

  enum class Stage { setup, user, dir, exec };
  struct Failure {
    Stage stage = Stage::setup;
    int error = 0;
  } failure{};
};

constexpr std::size_t pid_digits = 10;

std::vector<std::string> candidates_for(const SpawnPlan& plan) {
  std::optional<std::string_view> path;
  for (const std::string_view entry : plan.environment) {
    if (entry.starts_with("PATH=")) path = entry.substr(entry.find('=') + 1);
  }
  return paths_to_try(plan.argv.front(), path);
}

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 2);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

bool take_place(const SpawnPlan& plan) {
  if (plan.cgroup_procs >= 0) ::syscall(SYS_write, plan.cgroup_procs, "0", 1);
  const bool leads_group = plan.grouping == Grouping::group || plan.grouping == Grouping::job;
  if (leads_group && ::syscall(SYS_setpgid, 0, 0) != 0) return false;
  if (plan.grouping == Grouping::session && ::syscall(SYS_setsid) < 0) return false;
  for (int target = 0; target < 3; ++target) {
    if (plan.stdio[target] >= 0 && ::syscall(SYS_dup3, plan.stdio[target], target, 0) < 0) return false;
  }
  if (plan.grouping == Grouping::session) ::syscall(SYS_ioctl, STDOUT_FILENO, TIOCSCTTY, 0);
  if (plan.grouping == Grouping::job) {
    const auto group = static_cast<pid_t>(::syscall(SYS_getpid));
    ::syscall(SYS_ioctl, STDIN_FILENO, TIOCSPGRP, &group);
  }
  if (rlimit locks{}; plan.tag && ::syscall(SYS_prlimit64, 0, RLIMIT_LOCKS, nullptr, &locks) == 0) {
    locks.rlim_cur = *plan.tag;
    ::syscall(SYS_prlimit64, 0, RLIMIT_LOCKS, &locks, nullptr);
  }
  if (plan.close_from) ::syscall(SYS_close_range, *plan.close_from, ~0U, 0);
  return !plan.descriptor_limit ||
         ::syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &*plan.descriptor_limit, nullptr) == 0;
}

bool become(const User& user) {
  // Only root may set groups, and a user who names themselves needs no change.
  if (::syscall(SYS_geteuid) != 0 && ::syscall(SYS_geteuid) == user.uid &&
      ::syscall(SYS_getegid) == user.gid) {
    return true;
  }
  return ::syscall(SYS_setgroups, user.groups.size(), user.groups.data()) == 0 &&
         ::syscall(SYS_setresgid, user.gid, user.gid, user.gid) == 0 &&
         ::syscall(SYS_setresuid, user.uid, user.uid, user.uid) == 0;
}

/// Returns only on failure, with errno set as execvp sets it.
[[gnu::no_sanitize_address]] void execute(Launch& launch) {
  int cause = ENOENT;
  for (char* const* path = launch.candidates.data(); *path != nullptr; ++path) {
    ::syscall(SYS_execve, *path, &launch.argv[1], launch.envp.data());
    if (errno == ENOEXEC) {  // A script with no #! line.
      launch.argv[1] = *path;
      ::syscall(SYS_execve, launch.argv[0], launch.argv.data(), launch.envp.data());
      cause = ENOEXEC;
      break;
    }
    if (errno != ENOENT && errno != ENOTDIR) cause = errno;
  }
  errno = cause;
}

[[gnu::no_sanitize_address]] void prepare_and_execute(Launch& launch) {
  const SpawnPlan& plan = launch.plan;
  if (!take_place(plan)) return;
  launch.failure.stage = Launch::Stage::user;
  if (plan.user && !become(*plan.user)) return;
  launch.failure.stage = Launch::Stage::dir;
  if (!plan.dir.empty() && ::syscall(SYS_chdir, plan.dir.c_str()) != 0) return;

  // After the change of user, which clears it. Pillion may have died just before.
  ::syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  if (::syscall(SYS_getppid) != launch.parent) return;
  for (char* place : launch.pid_places) std::to_chars(place, place + pid_digits, ::syscall(SYS_getpid));
  if (!plan.inherits_ignored_sigpipe) {
    const std::array<std::uintptr_t, 4> default_action{};
    ::syscall(SYS_rt_sigaction, SIGPIPE, default_action.data(), nullptr, NSIG / 8);
  }
  const std::uint64_t no_signals = 0;
  ::syscall(SYS_rt_sigprocmask, SIG_SETMASK, &no_signals, nullptr, sizeof(no_signals));
  launch.failure.stage = Launch::Stage::exec;
  execute(launch);
}

int child_main(void* argument) {
  auto& launch = *static_cast<Launch*>(argument);
  prepare_and_execute(launch);
  launch.failure.error = errno;
  return 1;
}

/// Gives the child's pid, or sets `launch.failure`.
pid_t start(Launch& launch) {
  alignas(16) std::array<std::byte, 32768> stack;
  const pid_t pid = plain_clone(child_main, stack.end(), CLONE_VM | CLONE_VFORK | SIGCHLD, &launch);
  if (pid < 0) launch.failure.error = errno;
  return pid;
}

/// As `start`, but from a session leader, whose pid it gives.
pid_t start_as_job(Launch& launch) {
  std::array<int, 2> ends{-1, -1};
  const pid_t leader = ::pipe2(ends.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
  if (leader < 0) launch.failure.error = errno;
  const Fd report(ends[0]);
  Fd reporter(ends[1]);
  if (leader == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::setsid();
    ::dup2(launch.plan.stdio[STDIN_FILENO], STDIN_FILENO);
    ::ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    launch.parent = ::getpid();
    const pid_t program = start(launch);
    if (::write(reporter.get(), &launch.failure, sizeof(launch.failure)) < 0 || launch.failure.error != 0)
      ::_exit(1);
    lead_session(program);
  }
  reporter.reset();
  if (leader > 0 && ::read(report.get(), &launch.failure, sizeof(launch.failure)) <= 0)
    launch.failure.error = ECHILD;
  return leader;
}

Error explain(const Launch& launch) {
  const SpawnPlan& plan = launch.plan;
  const std::string& program = plan.argv.front();
  const auto because = [&](const std::string& step) {
    return fail_errno(step, launch.failure.error).error().message;
  };
  switch (launch.failure.stage) {
    case Launch::Stage::setup: return {because("cannot start " + program)};
    case Launch::Stage::user: return {because(format("cannot run {} as uid {}", program, plan.user->uid))};
    case Launch::Stage::dir: return {because(format("cannot run {} in {}", program, plan.dir))};
    case Launch::Stage::exec: break;
  }
  if (launch.failure.error != ENOENT) return {because("cannot run " + program), launch.failure.error};
  const bool exists = std::ranges::any_of(candidates_for(plan), [&](const std::string& path) {
    return ::access((path.starts_with('/') || plan.dir.empty() ? path : plan.dir + '/' + path).c_str(),
                    F_OK) == 0;
  });
  return {format("cannot run {}: {}", program,
                 exists ? "its interpreter was not found; check its #! line, which must not end in CRLF"
                        : "command not found"),
          ENOENT};
}

}  // namespace

std::vector<std::string> paths_to_try(const std::string& program,
                                      std::optional<std::string_view> path_variable) {
  if (program.contains('/') || program.empty()) return {program};
  const std::string_view path =
      path_variable.value_or("/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
  std::vector<std::string> paths;
  for (const std::string_view directory : split(path, ':'))
    paths.push_back(format("{}/{}", directory, program));
  if (format(":{}:", path).contains("::")) paths.push_back("./" + program);
  return paths;
}

Result<Pid> spawn(const SpawnPlan& plan) {
  const std::vector<std::string> paths = candidates_for(plan);
  Launch launch{.plan = plan,
                .candidates = pointers_to(paths),
                .argv = pointers_to(plan.argv),
                .envp = pointers_to(plan.environment)};
  launch.argv.insert(launch.argv.begin(), const_cast<char*>("/bin/sh"));
  std::vector<std::string> pid_entries = plan.pid_variables;
  for (std::string& entry : pid_entries) {
    entry += '=';
    std::erase_if(launch.envp,
                  [&](const char* old) { return old && std::string_view(old).starts_with(entry); });
    entry.append(pid_digits, '\0');
    launch.envp.insert(launch.envp.begin(), entry.data());
    launch.pid_places.push_back(&entry[entry.size() - pid_digits]);
  }

  const pid_t pid = plan.grouping == Grouping::job ? start_as_job(launch) : start(launch);
  if (launch.failure.error == 0) return Pid{pid};
  if (pid > 0) ::waitpid(pid, nullptr, 0);
  return std::unexpected(explain(launch));
}

}  // namespace pillion::os
