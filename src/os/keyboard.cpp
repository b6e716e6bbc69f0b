#include "os/keyboard.hpp"

#include <fcntl.h>

#include <array>
#include <csignal>

#include "os/channel.hpp"
#include "os/proc.hpp"

namespace pillion::os {

Keyboard::Keyboard(Loop& loop, Fd terminal)
    : keys_(loop, Fd(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)), [this] { read_keys(); }),
      terminal_(loop, std::move(terminal), nullptr, [this] { write_keys(); }),
      look_again_(loop, [this] { take(); }) {}

void Keyboard::take() {
  // A shell sends no signal when it brings a job that is running to the foreground.
  if (!is_in_foreground()) {
    keys_.want_read(false);
    return look_again_.after(200ms);
  }
  termios modes{};
  if (::tcgetattr(keys_.fd(), &modes) != 0) return;
  if (!found_) found_ = modes;
  ::cfmakeraw(&modes);
  modes.c_cc[VMIN] = modes.c_cc[VTIME] = 0;  // No read blocks, though the descriptor is shared and may.
  ::tcsetattr(keys_.fd(), TCSANOW, &modes);
  fit_terminal(terminal_.fd());
  keys_.want_read(unwritten_.empty());
}

void Keyboard::give_back() {
  keys_.want_read(false);
  look_again_.cancel();
  if (found_ && is_in_foreground()) ::tcsetattr(keys_.fd(), TCSANOW, &*found_);
  found_.reset();
}

void Keyboard::read_keys() {
  std::array<char, 4096> keys;
  const ssize_t count = ::read(keys_.fd(), keys.data(), keys.size());
  if (count <= 0) {
    // The terminal has hung up, another job has it now, or another reader was quicker.
    keys_.want_read(false);
    return take();
  }
  unwritten_.assign(keys.data(), static_cast<std::size_t>(count));
  share_interrupt(unwritten_);
  write_keys();
}

void Keyboard::write_keys() {
  const ssize_t count = ::write(terminal_.fd(), unwritten_.data(), unwritten_.size());
  if (count >= 0 || errno != EAGAIN) unwritten_.erase(0, count < 0 ? unwritten_.size() : count);
  terminal_.want_write(!unwritten_.empty());
  keys_.want_read(found_ && unwritten_.empty());
}

/// Without Pillion the program would be in the caller's job, and Ctrl-C would also end a script around it.
void Keyboard::share_interrupt(std::string_view keys) const {
  termios modes{};
  if (::tcgetattr(terminal_.fd(), &modes) != 0 || (modes.c_lflag & ISIG) == 0) return;
  for (const auto& [key, signal] : {std::pair(VINTR, SIGINT), std::pair(VQUIT, SIGQUIT)}) {
    if (modes.c_cc[key] == _POSIX_VDISABLE || !keys.contains(static_cast<char>(modes.c_cc[key]))) continue;
    // A program that makes process groups, as a shell does, would have left the caller's job. The
    // session leader's first child is the placeholder of the group that the program began in.
    const std::vector<Pid> children = children_of(Pid{::tcgetsid(terminal_.fd())});
    if (!children.empty() && children.front() == Pid{::tcgetpgrp(terminal_.fd())}) ::kill(0, signal);
  }
}

}  // namespace pillion::os
