#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/executor.hpp"
#include "logs/gate.hpp"
#include "logs/log.hpp"
#include "logs/masks.hpp"
#include "logs/memory.hpp"

namespace pillion::logs {

class Journal;

/// Every process's Log, and the bounds that they share. Call from the loop's thread.
class Store {
 public:
  struct Policy {
    std::string journal_dir{};
    bool shipped = false;
    bool browsed = false;
    bool read_only = false;  ///< For looking at a journal: nothing is added, mended or warned of.
    std::uint64_t memory_bound = scaled_to_limits(std::uint64_t{16} << 20U);
    std::uint64_t disk_bound = std::uint64_t{256} << 20U;
    WriteGuard guard{};
  };

  /// In bytes. The Logs keep it up to date.
  struct Usage {
    std::uint64_t memory = 0;  ///< Lines that are nowhere else.
    std::uint64_t stuck = 0;   ///< Those of them whose folders cannot be written.
    std::uint64_t cache = 0;   ///< Copies of lines on the disk.
    std::uint64_t disk = 0;

    std::uint64_t writable() const { return memory - stuck; }
  };

  /// Blocks while it surveys the journal.
  static Result<std::unique_ptr<Store>> open(Scheduler& scheduler, Executor& disk, Policy policy);
  Store(Scheduler& scheduler, Executor& disk, Policy policy);
  ~Store();

  const Policy& policy() const { return policy_; }
  bool has_journal() const { return journal_ != nullptr; }
  const std::map<std::string, Log>& logs() const { return logs_; }
  std::map<std::string, Log>& logs() { return logs_; }

  /// The Log of a process that exists, made if need be. It lasts as long as the Store.
  Log& log(const std::string& name);

  /// Stores records that another Pillion made, the first of them as line `first`. Those below the
  /// present end are known already and are passed over. False, and nothing stored, if one is malformed.
  bool import(const std::string& name, LineNumber first, std::string_view records);

  Batch make_note(Source source, std::string_view text);

  /// The policy's, or less while memory is scarce.
  std::uint64_t memory_bound() const;

  /// Brings memory back within its bound now, which would otherwise happen on the loop's next turn.
  /// This ends the life of every Excerpt.
  void make_room();

  /// Calls `done` on a later turn, once every line so far is in the journal or cannot be.
  void flush(std::function<void()> done);

  /// Makes each Log's highest marker again if it is gone, even with no new line to write.
  void restore_markers();

  /// Drops lines that are needed no more than `least` says until the tier takes `target` bytes at most.
  /// `before_loss` is told of each Log that is about to lose some.
  void shed(Log::Tier tier, std::uint64_t target, Log::Spare::Need least,
            const std::function<void(Log&)>& before_loss = {});

  // For the Logs and the Journal.
  void on_append(Log& log);
  void want_load(Log& log);
  bool can_cache_written() const;
  void make_room_in_cache();

  Masks masks;
  Gate gate;  ///< Closed while a healthy disk catches up.
  Observers log_added;
  Usage usage;

 private:
  Scheduler& scheduler_;
  Policy policy_;
  std::map<std::string, Log> logs_;
  std::unique_ptr<Journal> journal_;
  std::vector<std::function<void()>> flushed_;
  Timer chores_;
};

}  // namespace pillion::logs
