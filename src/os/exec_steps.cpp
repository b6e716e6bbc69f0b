#include "os/exec_steps.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstddef>
#include <cstdint>

#include "base/exit_code.hpp"

// libc's clone, under the name that the sanitizers do not mistake for a fork.
extern "C" decltype(::clone) plain_clone asm("__clone");

namespace pillion::os {
namespace {

// libc would leave an error in errno, which is Pillion's own while the memory is shared. These give it as a
// negative number.
#if defined(__x86_64__)
constexpr int share_memory = CLONE_VM;
long call_with_words(long number, long first, long second, long third, long fourth) {
  register long r10 asm("r10") = fourth;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third), "r"(r10)
               : "rcx", "r11", "memory");
  return number;
}
#elif defined(__aarch64__)
constexpr int share_memory = CLONE_VM;
long call_with_words(long number, long first, long second, long third, long fourth) {
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = first;
  register long x1 asm("x1") = second;
  register long x2 asm("x2") = third;
  register long x3 asm("x3") = fourth;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
}
#else
constexpr int share_memory = 0;
long call_with_words(long number, long first, long second, long third, long fourth) {
  const long result = ::syscall(number, first, second, third, fourth);
  return result < 0 ? -errno : result;
}
#endif

template <typename T>
long as_word(T argument) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<long>(argument);
  } else {
    return static_cast<long>(argument);
  }
}

template <typename A = long, typename B = long, typename C = long, typename D = long>
long call(long number, A first = 0, B second = 0, C third = 0, D fourth = 0) {
  return call_with_words(number, as_word(first), as_word(second), as_word(third), as_word(fourth));
}

// Each step gives a negative errno if it fails.

void leave_terminal() {
  const long terminal = call(SYS_openat, AT_FDCWD, "/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (terminal >= 0) call(SYS_ioctl, terminal, TIOCNOTTY);
}

long take_place(const SpawnPlan& plan, pid_t group) {
  if (plan.cgroup_procs >= 0) call(SYS_write, plan.cgroup_procs, "0", 1);
  long result = 0;
  if (plan.grouping == Grouping::member) leave_terminal();
  if (plan.grouping != Grouping::ours)
    result = plan.grouping == Grouping::session ? call(SYS_setsid) : call(SYS_setpgid, 0, group);
  for (int target = 0; target < 3 && result >= 0; ++target) {
    if (plan.stdio[target] >= 0) result = call(SYS_dup3, plan.stdio[target], target);
  }
  if (plan.grouping == Grouping::session) call(SYS_ioctl, STDOUT_FILENO, TIOCSCTTY);
  if (plan.grouping == Grouping::job) call(SYS_ioctl, STDIN_FILENO, TIOCSPGRP, &group);
  return result;
}

/// Now, not at the exec: a child that hangs on the way there must not keep Pillion's locks and sockets open.
long close_others(int from, int& report) {
  const long moved = report == from ? from : call(SYS_dup3, report, from, O_CLOEXEC);
  if (moved < 0) return moved;
  report = from;
  call(SYS_close_range, from + 1, ~0U);
  return 0;
}

long set_limits(const SpawnPlan& plan) {
  if (rlimit locks{}; plan.tag && call(SYS_prlimit64, 0, RLIMIT_LOCKS, 0, &locks) == 0) {
    locks.rlim_cur = *plan.tag;
    call(SYS_prlimit64, 0, RLIMIT_LOCKS, &locks);
  }
  return plan.descriptor_limit ? call(SYS_prlimit64, 0, RLIMIT_NOFILE, &*plan.descriptor_limit) : 0;
}

long become(const User& user) {
  // Only root may set groups, and a user who names themselves needs no change.
  const bool is_same = call(SYS_geteuid) == user.uid && call(SYS_getegid) == user.gid;
  if (user.uid != 0 && is_same) return 0;
  long result = call(SYS_setgroups, user.groups.size(), user.groups.data());
  if (result == -EPERM && is_same) return 0;  // Root, in a container with no capabilities.
  if (result == 0) result = call(SYS_setresgid, user.gid, user.gid, user.gid);
  if (result == 0) result = call(SYS_setresuid, user.uid, user.uid, user.uid);
  return result;
}

void write_own_pid(char* place) {
  const long pid = call(SYS_getpid);
  for (long rest = pid; rest > 0; rest /= 10) ++place;
  for (long rest = pid; rest > 0; rest /= 10) *--place = static_cast<char>('0' + (rest % 10));
}

void reset_signals(const SpawnPlan& plan) {
  const std::array<std::uintptr_t, 4> default_action{};
  if (!plan.inherits_ignored_sigpipe) call(SYS_rt_sigaction, SIGPIPE, &default_action, 0, NSIG / 8);
  const std::uint64_t no_signals = 0;
  call(SYS_rt_sigprocmask, SIG_SETMASK, &no_signals, 0, sizeof(no_signals));
}

/// Returns only on failure, with the error that execvp would give.
ExecSteps::Failure execute(ExecSteps& steps) {
  ExecSteps::Failure failure{ExecSteps::Stage::exec, ENOENT};
  for (char* const* path = steps.candidates.data(); *path != nullptr; ++path) {
    const auto error = static_cast<int>(-call(SYS_execve, *path, &steps.argv[1], steps.envp.data()));
    if (error == ENOEXEC) {  // A script with no #! line.
      steps.argv[1] = *path;
      call(SYS_execve, steps.argv[0], steps.argv.data(), steps.envp.data());
      return {ExecSteps::Stage::exec, ENOEXEC};
    }
    if (error != ENOENT && error != ENOTDIR) failure = {ExecSteps::Stage::exec, error};
    if (failure.error == ENOENT && call(SYS_faccessat, AT_FDCWD, *path, F_OK) == 0)
      failure.stage = ExecSteps::Stage::interpreter;
  }
  return failure;
}

ExecSteps::Failure prepare_and_execute(ExecSteps& steps, int& report) {
  using Stage = ExecSteps::Stage;
  const SpawnPlan& plan = steps.plan;
  long result = take_place(plan, steps.group);
  if (result >= 0 && plan.close_from) result = close_others(*plan.close_from, report);
  if (result >= 0) result = set_limits(plan);
  if (result < 0) return {Stage::setup, static_cast<int>(-result)};
  for (const Limit& limit : plan.limits) {
    const rlimit amounts{limit.soft, limit.hard};
    result = call(SYS_prlimit64, 0, limit.resource, &amounts);
    if (result < 0) return {Stage::limit, static_cast<int>(-result), limit.resource};
  }
  if (plan.umask) call(SYS_umask, *plan.umask);
  if (plan.nice) result = call(SYS_setpriority, PRIO_PROCESS, 0, *plan.nice);
  if (result < 0) return {Stage::nice, static_cast<int>(-result)};
  if (plan.user) result = become(*plan.user);
  if (result < 0) return {Stage::user, static_cast<int>(-result)};

  // After the change of user, which clears it. Pillion may have died just before.
  call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  if (call(SYS_getppid) != steps.parent) return {Stage::setup, ESRCH};
  if (!plan.dir.empty()) result = call(SYS_chdir, plan.dir.c_str());
  if (result < 0) return {Stage::dir, static_cast<int>(-result)};
  for (char* place : steps.pid_places) write_own_pid(place);
  reset_signals(plan);
  return execute(steps);
}

int take_steps(void* argument) {
  auto& steps = *static_cast<ExecSteps*>(argument);
  int report = steps.report;
  const ExecSteps::Failure failure = prepare_and_execute(steps, report);
  call(SYS_write, report, &failure, sizeof(failure));
  if (failure.stage < ExecSteps::Stage::exec) return exit_code::own_failure;
  return failure.error == ENOENT ? exit_code::not_found : exit_code::not_executable;
}

}  // namespace

pid_t start_process(ExecSteps& steps, void* stack_top) {
  const pid_t pid = plain_clone(take_steps, stack_top, share_memory | SIGCHLD, &steps);
  // Emulators such as qemu know only threads and forks.
  return pid < 0 && errno == EINVAL ? plain_clone(take_steps, stack_top, SIGCHLD, &steps) : pid;
}

pid_t start_placeholder() {
  alignas(16) std::array<std::byte, 4096> stack;
  return plain_clone([](void*) { return 0; }, stack.end(), CLONE_VM | CLONE_VFORK | SIGCHLD, nullptr);
}

bool has_room_for_processes(int count) {
  std::vector<pid_t> ended(count);
  for (pid_t& pid : ended) pid = start_placeholder();
  bool has_room = true;
  for (const pid_t pid : ended) has_room = pid > 0 && ::waitpid(pid, nullptr, 0) == pid && has_room;
  return has_room;
}

}  // namespace pillion::os
