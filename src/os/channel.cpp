#include "os/channel.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <array>
#include <cstdlib>

namespace pillion::os {

Result<Channel> open_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("cannot open a pipe");
  ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return Channel{Fd(ends[0]), Fd(ends[1])};
}

Result<Channel> open_terminal() {
  constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Channel channel{Fd(::posix_openpt(flags | O_NONBLOCK)), {}};
  if (channel.ours && ::unlockpt(channel.ours.get()) == 0) {
    channel.theirs.reset(::ioctl(channel.ours.get(), TIOCGPTPEER, flags));
  }
  termios modes{};
  if (!channel.theirs || ::tcgetattr(channel.theirs.get(), &modes) != 0) {
    return fail_errno("cannot open a pseudo-terminal");
  }
  modes.c_oflag &= ~static_cast<tcflag_t>(OPOST);
  ::tcsetattr(channel.theirs.get(), TCSANOW, &modes);
  fit_terminal(channel.ours.get());
  return channel;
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

}  // namespace pillion::os
