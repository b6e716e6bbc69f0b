#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/fd.hpp"
#include "config/config.hpp"
#include "logs/last_lines.hpp"
#include "logs/lines.hpp"

namespace pillion::logs {

/// Whether a process with this setting sends this stream to Core.
inline bool is_captured(config::Capture capture, Source source) {
  const auto alone = source == Source::out ? config::Capture::stdout_only : config::Capture::stderr_only;
  return capture == config::Capture::both || capture == alone;
}

/// Reads one pipe or terminal of a child. Destroying it reads what the descriptor holds at that moment,
/// without waiting for its writers, and ends an unfinished last line.
class Tap {
 public:
  virtual ~Tap() = default;
  /// For the lines that end from now on.
  virtual void relabel(std::string_view label) = 0;
};

/// Where the output of one process goes: the console and its Lines. Call from the loop's thread.
class Output {
 public:
  virtual ~Output() = default;

  /// False when the stream need not pass through Pillion: the child then writes to Pillion's own.
  virtual bool wants(Source source) const = 0;

  /// False when only one of the streams may go to Core, so that they must not be mixed.
  virtual bool ships_streams_alike() const = 0;

  /// Begins to read a non-blocking descriptor. A non-empty `label` goes before each line as "[label] ".
  virtual std::unique_ptr<Tap> tap(Fd from, Source source, std::string_view label) = 0;

  /// As `tap`, with `file` in the console's place. The Lines get the same either way.
  virtual std::unique_ptr<Tap> tap_into(const config::OutputFile& /*file*/, Fd from, Source source,
                                        std::string_view label) {
    return tap(std::move(from), source, label);
  }

  /// Adds a line of Pillion's own to the Lines, and to every console but the raw one.
  virtual void note(Source source, std::string_view text) = 0;

  virtual Lines& lines() = 0;

  /// While this is set, both streams pass through Pillion, and it gets their lines and the notes.
  std::unique_ptr<LastLines> last_lines;
};

}  // namespace pillion::logs
