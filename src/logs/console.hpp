#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "config/config.hpp"
#include "logs/level.hpp"
#include "logs/outlet.hpp"
#include "logs/records.hpp"

namespace pillion::logs {

/// Whether systemd's journal reads this descriptor: JOURNAL_STREAM names it.
bool is_systemd_journal(int fd);

/// "09:10:55".
std::string local_clock(WallTime time);

/// Pillion's stdout and stderr, and what a line looks like there. Call from the loop's thread.
class Console {
 public:
  /// A process's name as the console shows it.
  struct ProcessName {
    std::string text;
    int colour = 0;
  };

  /// One stream of a process. It must not move, since its address tells whose line is unfinished.
  struct Writer {
    const ProcessName& name;
    Source source;
    std::string shown{};  ///< What the console has of its unfinished line.
    Levels levels{};
  };

  Console(os::Loop& loop, config::Console mode, int out_fd, int err_fd);

  config::Console mode() const { return mode_; }
  bool shows_lines() const { return mode_ == config::Console::prefix || mode_ == config::Console::json; }
  Outlet& outlet(Source source) { return *stream(source).outlet; }

  /// Gives the name its colour, and makes room for it in the column of names.
  ProcessName add_name(std::string_view name);

  /// Each of these does nothing in a mode that it is not for.
  void show_bytes(const Writer& writer, std::string_view bytes);
  void show_lines(Writer& writer, const Batch& batch);
  void show_unfinished(Writer& writer, WallTime time, std::string text);

  bool shows_unfinished(Source source) const;
  bool is_terminal(Source source) const { return stream(source).terminal; }

  void diagnose(std::string_view line);
  void flush(std::function<void()> done);

 private:
  struct Stream {
    int fd;
    bool terminal;
    bool coloured;
    bool journal;
    std::shared_ptr<Outlet> outlet;
  };

  static Stream open_stream(int fd, std::shared_ptr<Outlet> outlet);
  const Stream& stream(Source source) const { return streams_[source == Source::err ? 1 : 0]; }
  std::string heading(const Writer& writer, WallTime time) const;
  void begin_line(const Writer& writer, std::string_view head, std::string_view message);
  void add_prefixed(Writer& writer, const Batch& batch);
  void add_json(Writer& writer, const Batch& batch);
  void write(const Writer& writer, std::string_view bytes);

  config::Console mode_;
  std::array<Stream, 2> streams_;
  std::size_t name_width_ = 0;
  std::size_t names_added_ = 0;
  std::string text_;  // Kept for its capacity.
};

}  // namespace pillion::logs
