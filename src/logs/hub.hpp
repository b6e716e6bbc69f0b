#pragma once

#include <unistd.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/executor.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/result.hpp"
#include "config/config.hpp"
#include "logs/browser.hpp"
#include "logs/output.hpp"
#include "os/loop.hpp"

namespace pillion::logs {

class Store;

/// Whether systemd's journal reads this descriptor: JOURNAL_STREAM names it.
bool is_systemd_journal(int fd);

/// All the output that passes through Pillion: the console, the store of lines and what to hide there.
/// Call from the loop's thread.
class Hub {
 public:
  struct Options {
    config::Console console = config::Console::raw;
    std::string journal_dir{};   ///< Empty keeps the lines in memory.
    bool shipped = false;        ///< Core or a sidecar reads the lines: keep them until they are released.
    bool browsed = false;        ///< `pillion logs` can ask: keep the newest even when released.
    int out_fd = STDOUT_FILENO;  ///< The console, which must stay open.
    int err_fd = STDERR_FILENO;
    WriteGuard guard{};  ///< For the journal.
  };

  /// Writes to the journal are jobs on `disk`, so they stay in order with the caller's own.
  /// The console's threads are taken at once if children's output will pass through.
  /// Fails only if the journal's directory cannot be used at all.
  static Result<std::unique_ptr<Hub>> open(os::Loop& loop, Executor& disk, Options options);
  virtual ~Hub() = default;

  /// The output of the process with this name, which lasts as long as the Hub. It is made by the first
  /// call, and numbers on from the lines in the journal. A later call changes `capture`.
  virtual Output& output(const std::string& name, config::Capture capture) = 0;

  virtual Store& store() = 0;

  /// See Store::import.
  virtual bool import(const std::string& name, LineNumber first, std::string_view records) = 0;

  /// For `pillion logs`. `more` is called on a later turn when an empty pull is worth repeating, and may
  /// destroy the Browser. Fails if a name is unknown.
  virtual Result<std::unique_ptr<Browser>> browse(Query query, std::function<void()> more) = 0;

  /// Hides this text in all lines stored from now on.
  virtual void hide(std::string_view secret) = 0;

  /// Writes one of Pillion's own diagnostics to stderr, never blocking and never splitting a child's line.
  virtual void diagnose(log::Level level, std::string_view line) = 0;

  /// Calls `done` once the console has taken everything so far, or is closed.
  virtual void flush_console(std::function<void()> done) = 0;

  /// Whether something could not be written to the console, though its reader had not gone.
  virtual bool console_lost_output() = 0;

  /// The journal's files may be gone: records again how many lines each process has had.
  virtual void restore_journal() = 0;

  /// Calls `done` once every line so far is in the journal, or cannot be.
  virtual void flush_journal(std::function<void()> done) = 0;
  /// For when there is no more time to wait for that.
  virtual void say_unwritten() = 0;
};

}  // namespace pillion::logs
