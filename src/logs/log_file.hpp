#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/complaint.hpp"
#include "base/executor.hpp"
#include "base/scheduler.hpp"
#include "logs/gate.hpp"
#include "logs/rotating_file.hpp"

namespace pillion::logs {

/// The queue for one file of `stdout_file` or `stderr_file`. A disk that is slow holds back the pipes that
/// feed it. One that is stuck or full holds back nothing, and misses output. Call from the loop's thread.
class LogFile {
 public:
  /// Pipes are not read while this much is queued.
  static constexpr std::size_t pause_size = std::size_t{128} << 10U;
  /// Past this, bytes are dropped. It has room for what the pipes of children that have ended still hold.
  static constexpr std::size_t drop_size = std::size_t{4} << 20U;
  /// A write that takes this long is stuck.
  static constexpr Duration patience = 5s;

  LogFile(Scheduler& scheduler, std::unique_ptr<Executor> disk);

  /// Takes up these settings, and sees to it that the file exists.
  void use(const config::OutputFile& file);
  void write(std::string_view bytes);
  bool is_idle() const { return !is_writing_ && !send_.pending(); }
  /// Calls `done` once everything so far is written, or cannot be.
  void flush(std::function<void()> done);

  /// For when there is no more time to wait for it.
  void say_unwritten() const;

  Gate gate;

 private:
  void send();
  void on_written(const Result<>& outcome);
  void give_up_waiting();
  void end_flushes();

  Scheduler& scheduler_;
  config::OutputFile settings_;
  std::shared_ptr<RotatingFile> file_ = std::make_shared<RotatingFile>();
  std::string queue_;
  std::uint64_t dropped_ = 0;
  std::size_t being_written_ = 0;
  bool is_writing_ = false;
  bool is_stuck_ = false;
  Complaint complaint_;
  std::vector<std::function<void()>> flushes_;
  Timer send_;
  Timer patience_;
  std::unique_ptr<Executor> disk_;
};

/// One LogFile for each path in use, so that streams which share a file do not rotate it under each other.
class LogFiles {
 public:
  /// Each file gets an Executor of its own.
  LogFiles(Scheduler& scheduler, std::function<std::unique_ptr<Executor>()> make_disk)
      : scheduler_(scheduler), make_disk_(std::move(make_disk)) {}

  /// Where the settings for a path differ, the latest count.
  std::shared_ptr<LogFile> open(const config::OutputFile& file);
  void close_unused();
  void say_unwritten() const;
  /// As LogFile::flush, for all. It may call `done` at once.
  void flush(const std::function<void()>& done);

 private:
  Scheduler& scheduler_;
  std::function<std::unique_ptr<Executor>()> make_disk_;
  std::map<std::string, std::shared_ptr<LogFile>> files_;
};

}  // namespace pillion::logs
