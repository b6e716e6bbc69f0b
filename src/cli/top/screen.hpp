#pragma once

#include <termios.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pillion::cli::top {

struct Size {
  std::size_t rows = 24;
  std::size_t columns = 80;
};

/// The user's terminal, on stdin and stdout, while `top` has it.
class Screen {
 public:
  Screen() = default;
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen() { give_back(); }

  /// Also after a resize or a stop, when nothing is known of what it shows.
  void take();
  /// Leaves it as it was found.
  void give_back();

  Size size() const { return size_; }
  /// Writes the rows that differ from what it shows.
  void show(std::vector<std::string> rows);

 private:
  std::optional<termios> found_;
  Size size_;
  std::vector<std::string> shown_;
};

/// Takes the first key off what was typed: a character, or a whole escape sequence.
std::string_view take_key(std::string_view& typed);

}  // namespace pillion::cli::top
