#pragma once

#include <functional>
#include <string_view>

#include "base/format.hpp"

/// Pillion's own diagnostics, never a child's output. Call from the loop's thread only.
namespace pillion::log {

enum class Level { debug, info, warning, error };

enum class Style {
  plain,    ///< "pillion: warning: text"
  journal,  ///< "<4>text", for a stream that systemd reads
  json,     ///< One object a line
};

struct Options {
  Level threshold = Level::info;
  Style style = Style::plain;
  /// Takes each finished line, newline included. Without one, lines are written to stderr.
  std::function<void(Level, std::string_view)> sink{};
};

void configure(Options options);
void write(Level level, std::string_view message);

template <Level level>
struct Logger {
  template <typename... Args>
  void operator()(fmt::format_string<const Args&...> pattern, const Args&... args) const {
    write(level, format(pattern, args...));
  }
};

inline constexpr Logger<Level::debug> debug{};
inline constexpr Logger<Level::info> info{};
inline constexpr Logger<Level::warning> warning{};
inline constexpr Logger<Level::error> error{};

}  // namespace pillion::log
