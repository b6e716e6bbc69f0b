#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "logs/gate.hpp"
#include "os/loop.hpp"

namespace pillion::logs {

/// Decides when to leave a pipe alone for a moment. A child that writes a line at a time would cost a
/// wake-up for each; the pause gathers many, and ends before the pipe is full.
class Pacer {
 public:
  static constexpr Duration longest_pause = 1ms;

  /// How long to pause after reading `bytes` from a pipe that holds `capacity`. Zero means to watch it.
  Duration after_read(Instant now, std::size_t bytes, std::size_t capacity);

 private:
  Instant last_read_;
  int streak_ = 0;            // Small reads in quick succession.
  std::size_t unpaused_ = 0;  // What a read gave before the pauses began; 0 while there are none.
};

/// Reads a child's pipe or terminal in large pieces and fair turns, with no buffer of its own.
/// Call from the loop's thread. The actions must not destroy it.
class Pipe {
 public:
  /// Nothing is read while one of the `gates` is closed.
  Pipe(os::Loop& loop, Fd fd, std::vector<Gate*> gates, std::function<void(std::string_view)> on_bytes,
       std::function<void()> on_end);

  /// Reads what the descriptor holds now, whatever the gates say, closes it and calls `on_end`, once.
  void close();

  /// How many bytes are yet to be read.
  std::size_t waiting() const;

 private:
  /// How many bytes were passed on, or nothing at the end.
  std::optional<std::size_t> read_piece();
  void take_turn();
  void read_a_share();
  bool wait_at_gate();
  void enlarge();

  os::Loop& loop_;
  std::vector<Gate*> gates_;
  std::function<void(std::string_view)> on_bytes_;
  std::function<void()> on_end_;
  std::size_t capacity_;
  std::optional<os::Watch> watch_;  // Until it is closed.
  bool enlarged_ = false;
  Pacer pacer_;
  Timer pause_;
  Subscription place_in_line_;
};

}  // namespace pillion::logs
