#pragma once

#include <termios.h>

#include <optional>
#include <string>

#include "os/loop.hpp"

namespace pillion::os {

/// Connects Pillion's own terminal to a pseudo-terminal: each key goes there untouched, and the echo, the
/// editing and the signals are that one's. Call from the loop's thread.
class Keyboard {
 public:
  /// `terminal` is the pseudo-terminal's master side.
  Keyboard(Loop& loop, Fd terminal);
  ~Keyboard() { give_back(); }

  /// Takes the keys from now on, or from when Pillion comes to the foreground.
  void take();

  /// Leaves Pillion's terminal as it was found, for a stop or an exit.
  void give_back();

 private:
  void read_keys();
  void write_keys();
  void share_interrupt(std::string_view keys) const;

  Watch keys_;
  Watch terminal_;
  std::optional<termios> found_;  ///< Set while the keys are taken.
  std::string unwritten_;
  Timer look_again_;
};

}  // namespace pillion::os
