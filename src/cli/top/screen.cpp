#include "cli/top/screen.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.hpp"

namespace pillion::cli::top {
namespace {

// The other screen, no cursor, no wrapping (so a row that is wider than it seems spoils no other), and marks
// around a paste (so its letters are not taken for keys).
constexpr std::string_view modes_on = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h";
constexpr std::string_view modes_off = "\x1b[0m\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l";

void write_out(std::string_view text) { std::ignore = write_all(STDOUT_FILENO, text).has_value(); }

}  // namespace

void Screen::take() {
  if (termios modes{}; !found_ && ::tcgetattr(STDIN_FILENO, &modes) == 0) {
    found_ = modes;
    write_out(modes_on);
  }
  if (found_) {
    termios modes = *found_;
    modes.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    modes.c_iflag &= ~static_cast<tcflag_t>(IXON);
    modes.c_cc[VMIN] = modes.c_cc[VTIME] = 0;
    ::tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  }
  if (winsize window{};
      ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row > 0 && window.ws_col > 0)
    size_ = {window.ws_row, window.ws_col};
  shown_.clear();
}

void Screen::give_back() {
  if (!found_) return;
  ::tcsetattr(STDIN_FILENO, TCSAFLUSH, &*found_);
  write_out(modes_off);
  found_.reset();
}

void Screen::show(std::vector<std::string> rows) {
  std::string text;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    if (at >= shown_.size() || rows[at] != shown_[at])
      text += format("\x1b[{};1H\x1b[0m\x1b[K{}", at + 1, rows[at]);
  }
  write_out(text);
  shown_ = std::move(rows);
}

std::string_view take_key(std::string_view& typed) {
  std::size_t size = 1;
  if (typed.starts_with("\x1b[") || typed.starts_with("\x1bO")) {
    const auto* last = std::find_if(typed.begin() + 2, typed.end(), [](char byte) { return byte >= '@'; });
    size = last - typed.begin() + 1;
  } else if (typed.starts_with('\x1b')) {
    size = 2;  // Alt and a letter.
  }
  const std::string_view key = typed.substr(0, size);
  typed.remove_prefix(key.size());
  return key;
}

}  // namespace pillion::cli::top
