#pragma once

#include <unistd.h>

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/executor.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/result.hpp"
#include "config/config.hpp"
#include "logs/process_output.hpp"

namespace pillion::logs {

/// All the output that passes through Pillion: the console, the store of lines and what to hide there.
/// Call from the loop's thread.
class Hub {
 public:
  struct Options {
    config::Console console = config::Console::raw;
    std::string journal_dir{};   ///< Empty keeps the lines in memory.
    bool shipped = false;        ///< Core or a sidecar reads the lines: store the captured streams.
    bool browsed = false;        ///< `pillion logs` can ask: keep the newest even when released.
    bool journals_all = true;    ///< The journal takes the streams that are not captured too.
    int out_fd = STDOUT_FILENO;  ///< The console, which must stay open.
    int err_fd = STDERR_FILENO;
    WriteGuard guard{};  ///< For the journal.
  };

  /// Writes to the journal are jobs on `disk`, so they stay in order with the caller's own.
  /// The console's threads are taken at once if children's output will pass through.
  /// Fails only if the journal's directory cannot be used at all.
  static Result<std::unique_ptr<Hub>> open(os::Loop& loop, Executor& disk, Options options);
  Hub(os::Loop& loop, std::unique_ptr<Store> store, const Options& options);

  /// The output of the process with this name, which lasts until `forget`. It is made by the first
  /// call, and numbers on from the lines in the journal. A later call changes `capture`.
  Output& output(const std::string& name, config::Capture capture);

  /// The process is gone for good, and no Reader or Tap of it is left. See Store::forget.
  void forget(const std::string& name);

  Store& store() { return *store_; }

  /// Hides this text in all lines stored from now on.
  void hide(std::string_view secret);

  /// Writes one of Pillion's own diagnostics to stderr, never blocking and never splitting a child's line.
  void diagnose(log::Level level, std::string_view line);

  /// Calls `done` once the log files have taken everything so far, or cannot.
  void flush_files(const std::function<void()>& done) { files_.flush(done); }

  /// Calls `done` once the console has taken everything so far, or is closed.
  void flush_console(std::function<void()> done) { console_.flush(std::move(done)); }

  /// Whether something could not be written to the console, though its reader had not gone.
  bool console_lost_output();

  /// The journal's files may be gone: records again how many lines each process has had.
  void restore_journal() { store_->restore_markers(); }

  /// Warns of the lines that the journal or a log file has not taken, when there is no more time to wait for
  /// it.
  void say_unwritten();

 private:
  std::unique_ptr<Store> store_;
  Console console_;
  LogFiles files_;
  ProcessOutput::Context context_;
  std::map<std::string, ProcessOutput> outputs_;
};

}  // namespace pillion::logs
