#include "os/channel.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <termios.h>

#include <array>
#include <cstdlib>

namespace pillion::os {

namespace {

/// `adjust` is given the modes of a new pseudo-terminal.
Result<Channel> open_pseudo_terminal(void (*adjust)(termios&)) {
  constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Channel channel{Fd(::posix_openpt(flags | O_NONBLOCK)), {}};
  if (channel.ours && ::unlockpt(channel.ours.get()) == 0) {
    channel.theirs.reset(::ioctl(channel.ours.get(), TIOCGPTPEER, flags));
  }
  termios modes{};
  if (!channel.theirs || ::tcgetattr(channel.theirs.get(), &modes) != 0) {
    return fail_errno("cannot open a pseudo-terminal");
  }
  adjust(modes);
  ::tcsetattr(channel.theirs.get(), TCSANOW, &modes);
  fit_terminal(channel.ours.get());
  return channel;
}

}  // namespace

Result<Channel> open_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("cannot open a pipe");
  ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return Channel{Fd(ends[0]), Fd(ends[1])};
}

Result<Channel> open_silent_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("cannot open a pipe");
  ::fcntl(ends[0], F_SETPIPE_SZ, 1);  // The kernel rations a user's pipe memory, used or not.
  return Channel{Fd(ends[1]), Fd(ends[0])};
}

Result<Channel> open_terminal() {
  return open_pseudo_terminal([](termios& modes) { modes.c_oflag &= ~static_cast<tcflag_t>(OPOST); });
}

Result<Channel> open_interactive_terminal() {
  return open_pseudo_terminal([](termios& modes) {
    // In the background, the modes are those of whatever has the terminal now.
    if (is_in_foreground()) ::tcgetattr(STDIN_FILENO, &modes);
  });
}

void allow_reopening(int fd) {
  struct statfs system{};
  struct stat pipe{};
  if (::fstatfs(fd, &system) != 0 || system.f_type != PIPEFS_MAGIC || ::fstat(fd, &pipe) != 0) return;
  const bool reads = (::fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY;
  ::fchmod(fd, (pipe.st_mode & ACCESSPERMS) | (reads ? S_IRGRP | S_IROTH : S_IWGRP | S_IWOTH));
}

void fit_terminal(int terminal) {
  winsize size{.ws_row = 24, .ws_col = 80, .ws_xpixel = 0, .ws_ypixel = 0};
  for (const int ours : {STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO}) {
    if (::ioctl(ours, TIOCGWINSZ, &size) == 0) break;
  }
  ::ioctl(terminal, TIOCSWINSZ, &size);
}

bool has_controlling_terminal() {
  return static_cast<bool>(Fd(::open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC)));
}

bool is_in_foreground() {
  const pid_t group = ::tcgetpgrp(STDIN_FILENO);
  return group < 0 || group == ::getpgrp();
}

}  // namespace pillion::os
