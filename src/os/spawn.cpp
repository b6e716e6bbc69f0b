#include "os/spawn.hpp"

#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "base/shortage.hpp"
#include "base/text.hpp"
#include "os/channel.hpp"
#include "os/proc.hpp"
#include "os/signals.hpp"

namespace pillion::os {
namespace {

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

void mirror(int status) {
  if (WIFSTOPPED(status)) return void(::raise(SIGSTOP));
  // The end of a session hangs up on its foreground group, and what is left there is for Pillion to end.
  ::tcsetpgrp(STDIN_FILENO, ::getpid());
  if (WIFSIGNALED(status)) die_of(WTERMSIG(status));
  ::_exit(WEXITSTATUS(status));
}

/// The main function of the process that stands between Pillion and a program on a terminal of Pillion's
/// making. The kernel ignores Ctrl-Z for a program whose parent is in another session, so this one leads the
/// program's session, as a login shell would. It passes signals on, stops when the program stops and ends as
/// it ends.
///
/// Call after a fork, with `program` as the youngest child and its terminal as stdin.
[[noreturn]] void lead_session(pid_t program) {
  ::close_range(STDOUT_FILENO, ~0U, 0);
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  while (true) {
    for (int status = 0; ::waitpid(program, &status, WNOHANG | WUNTRACED) > 0;) mirror(status);
    const int number = ::sigwaitinfo(&all, nullptr);
    if (number > 0 && number != SIGCHLD) ::kill(number == SIGCONT ? -::getpgid(program) : program, number);
  }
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

std::unexpected<Error> not_the_programs_fault(Error error) {
  if (!is_shortage(error.code)) error.code = 0;
  return std::unexpected(std::move(error));
}

Spawn::Spawn(SpawnPlan plan)
    : plan_(std::move(plan)),
      paths_(candidates_for(plan_)),
      steps_{.plan = plan_,
             .parent = ::getpid(),
             .candidates = pointers_to(paths_),
             .argv = pointers_to(plan_.argv),
             .envp = pointers_to(plan_.environment)} {
  steps_.argv.insert(steps_.argv.begin(), const_cast<char*>("/bin/sh"));
  for (std::string& entry : plan_.pid_variables) {
    entry += '=';
    std::erase_if(steps_.envp,
                  [&](const char* old) { return old && std::string_view(old).starts_with(entry); });
    entry.append(ExecSteps::pid_digits, '\0');
    steps_.envp.insert(steps_.envp.begin(), entry.data());
    steps_.pid_places.push_back(&entry[entry.size() - ExecSteps::pid_digits]);
  }
}

Result<std::shared_ptr<Spawn>> Spawn::begin(SpawnPlan plan) {
  auto pipe = open_pipe();
  if (!pipe) return not_the_programs_fault(pipe.error());
  auto spawn = std::make_shared<Spawn>(std::move(plan));
  spawn->report_ = pipe->ours.get();
  spawn->owned_report_ = std::move(pipe->ours);
  spawn->steps_.report = pipe->theirs.get();
  const pid_t pid = spawn->start();
  if (pid < 0) return std::unexpected(spawn->explain({ExecSteps::Stage::setup, errno}));
  spawn->pid_ = Pid{pid};
  return spawn;
}

pid_t Spawn::start() {
  if (plan_.grouping == Grouping::job) return start_as_job();
  if (plan_.grouping != Grouping::member) return start_process(steps_, stack_.end());
  const pid_t pid = start_in_new_group();
  const int cause = errno;
  if (steps_.group > 0) ::waitpid(steps_.group, nullptr, 0);
  errno = cause;
  return pid;
}

/// The group is a placeholder's, which is left for the caller to reap.
pid_t Spawn::start_in_new_group() {
  steps_.group = start_placeholder();
  if (steps_.group < 0 || ::setpgid(steps_.group, 0) != 0) return -1;
  const pid_t pid = start_process(steps_, stack_.end());
  if (pid > 0) ::setpgid(pid, steps_.group);  // The child does so too, and either may be first.
  return pid;
}

/// Starts a session leader, which starts the program.
pid_t Spawn::start_as_job() {
  if (const pid_t leader = ::fork(); leader != 0) return leader;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::setsid();
  ::dup2(plan_.stdio[STDIN_FILENO], STDIN_FILENO);
  ::ioctl(STDIN_FILENO, TIOCSCTTY, 0);
  steps_.parent = ::getpid();
  if (const pid_t program = start_in_new_group(); program > 0) lead_session(program);
  const ExecSteps::Failure failure{ExecSteps::Stage::setup, errno};
  std::ignore = ::write(steps_.report, &failure, sizeof(failure)) > 0;
  ::_exit(1);
}

std::optional<Result<>> Spawn::outcome(Duration timeout) {
  const Instant give_up_at = BootClock::now() + 1s;
  while (true) {
    if (!is_ready(report_, POLLIN, static_cast<int>(timeout / 1ms))) {
      // On a busy machine it may only be waiting for its turn, and a failure is best told at once.
      const bool is_at_work = timeout > Duration::zero() && status_field(pid_, "State").starts_with('R');
      if (!is_at_work || BootClock::now() > give_up_at) return std::nullopt;
    } else if (ExecSteps::Failure failure; ::read(report_, &failure, sizeof(failure)) > 0) {
      failure_ = failure;
    } else {
      return failure_ ? std::unexpected(explain(*failure_)) : Result<>();
    }
  }
}

Error Spawn::explain(ExecSteps::Failure failure) const {
  const std::string& program = plan_.argv.front();
  const auto because = [&](const std::string& step) {
    return not_the_programs_fault(fail_errno(step, failure.error).error()).error();
  };
  switch (failure.stage) {
    case ExecSteps::Stage::setup: return because("cannot start " + program);
    case ExecSteps::Stage::limit:
      return because(format("cannot set the limit {} for {}", name_of_resource(failure.resource), program));
    case ExecSteps::Stage::nice: return because(format("cannot run {} at nice {}", program, *plan_.nice));
    case ExecSteps::Stage::user: return because(format("cannot run {} as uid {}", program, plan_.user->uid));
    case ExecSteps::Stage::dir: return because(format("cannot run {} in {}", program, plan_.dir));
    case ExecSteps::Stage::interpreter:
      return {
          format(
              "cannot run {}: its interpreter was not found; check its #! line, which must not end in CRLF",
              program),
          ENOENT};
    case ExecSteps::Stage::exec: break;
  }
  if (failure.error == ENOENT) return {format("cannot run {}: command not found", program), ENOENT};
  return fail_errno("cannot run " + program, failure.error).error();
}

}  // namespace pillion::os
