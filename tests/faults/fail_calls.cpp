// usage: fail-calls SEED PERCENT SWITCH COMMAND...
//
// Becomes COMMAND. While the file SWITCH exists, that share of the calls by which it takes a thread, a
// descriptor or a process, or writes to a file or socket, fail as they would on a machine that has run out.
// The calls of its children are let through, though a signal can interrupt one while it waits for that.
// Each failure adds a line with the call's name to SWITCH.
//
// A helper process answers for the kernel through seccomp, so COMMAND may be a static program.

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <span>
#include <tuple>

#include "base/fd.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace pillion {
namespace {

struct Call {
  int number;
  std::string_view name;
  int error;
};

constexpr auto calls = std::to_array<Call>({
    {SYS_clone, "spawn", EAGAIN},
    {SYS_clone3, "thread", EAGAIN},
    {SYS_openat, "open", EMFILE},
    {SYS_pipe2, "pipe", EMFILE},
    {SYS_socket, "socket", EMFILE},
    {SYS_accept4, "accept", EMFILE},
    {SYS_epoll_ctl, "watch", ENOMEM},
    {SYS_write, "write", ENOSPC},
    {SYS_sendto, "send", ENOBUFS},
});

/// Gives the descriptor on which the calls are announced.
int trap_calls() {
  std::vector<sock_filter> filter{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)}};
  for (const Call& call : calls) {
    filter.push_back({BPF_JMP | BPF_JEQ | BPF_K, 0, 1, static_cast<std::uint32_t>(call.number)});
    filter.push_back({BPF_RET | BPF_K, 0, 0, SECCOMP_RET_USER_NOTIF});
  }
  filter.push_back({BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW});
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  return static_cast<int>(
      ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program));
}

/// Leaves out what no shortage can refuse, and the console, whose loss would hide the warnings.
bool can_fail(pid_t command, const seccomp_notif& call) {
  if (!file_exists(format("/proc/{}/task/{}", command, call.pid))) return false;
  if (call.data.nr == SYS_epoll_ctl) return call.data.args[1] == EPOLL_CTL_ADD;
  if (call.data.nr != SYS_write) return true;
  // Only a segment or a state file is given text that does not fit an eventfd's counter.
  return call.data.args[0] > STDERR_FILENO && call.data.args[2] > sizeof(std::uint64_t);
}

void answer_calls(int announcements, pid_t command, unsigned seed, unsigned percent,
                  const char* switch_path) {
  std::mt19937 random(seed);
  pollfd readable{.fd = announcements, .events = POLLIN, .revents = 0};
  while (::poll(&readable, 1, -1) > 0 && (readable.revents & POLLHUP) == 0) {
    seccomp_notif call{};
    if (::ioctl(announcements, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) continue;
    seccomp_notif_resp answer{.id = call.id, .val = 0, .error = 0, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    const bool chosen = can_fail(command, call) && random() % 100 < percent;
    if (const Fd log(chosen ? ::open(switch_path, O_WRONLY | O_APPEND) : -1); log) {
      const Call& failed = *std::ranges::find(calls, call.data.nr, &Call::number);
      answer = {.id = call.id, .val = 0, .error = -failed.error, .flags = 0};
      std::ignore = write_all(log.get(), format("{}\n", failed.name));
    }
    ::ioctl(announcements, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
}

/// With sendmsg and recvmsg, which are not trapped.
int pass_descriptor(int socket, int descriptor) {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  char byte = 0;
  iovec text{&byte, 1};
  msghdr message{nullptr, 0, &text, 1, control.data(), control.size(), 0};
  cmsghdr* part = CMSG_FIRSTHDR(&message);
  part->cmsg_len = CMSG_LEN(sizeof(int));
  part->cmsg_level = SOL_SOCKET;
  part->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(part), &descriptor, sizeof(int));
  if ((descriptor >= 0 ? ::sendmsg(socket, &message, 0) : ::recvmsg(socket, &message, 0)) != 1) ::_exit(1);
  std::memcpy(&descriptor, CMSG_DATA(part), sizeof(int));
  return descriptor;
}

int run(std::span<char*> words) {
  std::array<int, 2> ends{};
  if (words.size() < 5 || ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return 2;
  const pid_t command = ::getpid();
  if (::fork() == 0) {
    ::close(ends[0]);
    std::ignore = ::chdir("/") == 0;
    answer_calls(pass_descriptor(ends[1], -1), command, parse_integer<unsigned>(words[1]).value_or(0),
                 parse_integer<unsigned>(words[2]).value_or(0), words[3]);
    ::_exit(0);
  }
  const int announcements = trap_calls();
  if (announcements < 0) return 1;
  pass_descriptor(ends[0], announcements);
  ::execvp(words[4], &words[4]);
  return 1;
}

}  // namespace
}  // namespace pillion

int main(int argc, char** argv) { return pillion::run({argv, static_cast<std::size_t>(argc)}); }
