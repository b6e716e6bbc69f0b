#pragma once

#include <string>
#include <string_view>

#include "logs/masks.hpp"
#include "logs/records.hpp"

namespace pillion::logs {

/// Turns the bytes of one stream into clean messages, the same ones however the bytes are cut up.
/// Between lines it holds no memory, and within one a bounded amount.
class Splitter {
 public:
  explicit Splitter(Masks& masks) : masks_(masks) {}

  /// Adds the lines that these bytes complete.
  void feed(std::string_view bytes, Batch& out);

  /// The stream is over: adds its unfinished line, if any.
  void finish(Batch& out);

  bool in_line() const { return !line_.empty() || !hidden_.empty(); }

  /// Whether the unfinished line is one that the child writes over, such as a progress bar.
  bool is_redrawn() const { return in_line() && redrawn_; }

  /// The unfinished line so far, clean, and short of anything that may turn out to be a secret.
  std::string preview() const;

 private:
  /// How far an escape sequence has come: ESC, ESC and intermediate bytes, "ESC [", or a string such as OSC.
  enum class Escape { none, begun, intermediate, control, string };

  /// False if the byte is no part of the sequence, which it then ends.
  bool continue_escape(char byte);
  void on_control(char byte, Batch& out);
  void on_text(std::string_view text, Batch& out);
  void spill(Batch& out);
  void end_line(Batch& out);
  void add_full_messages(Batch& out);
  void clear_line();

  Masks& masks_;
  Escape escape_ = Escape::none;
  bool returned_ = false;  // After "\r": more text replaces the line.
  bool redrawn_ = false;
  std::string hidden_;       // The line's earlier part: repaired, masked and not yet a full message.
  std::string line_;         // Its later part, as it came but for controls.
  std::size_t covered_ = 0;  // How much of `line_` belongs to a secret that began in `hidden_`.
};

/// Adds a text that is complete, such as a note, as one line or more.
void add_text(std::string_view text, Masks& masks, Batch& out);

/// Makes the masks hide a secret in the form that cleaning gives it, and each of its lines by itself.
void add_secret(std::string_view secret, Masks& masks);

}  // namespace pillion::logs
