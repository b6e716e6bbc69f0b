#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>

#include "base/executor.hpp"
#include "logs/gate.hpp"
#include "logs/log.hpp"
#include "logs/masks.hpp"
#include "logs/memory.hpp"
#include "logs/syncer.hpp"

namespace pillion::logs {

class Journal;

/// Every process's Log, and the bounds that they share. Call from the loop's thread.
class Store {
 public:
  struct Policy {
    std::string journal_dir{};
    bool shipped = false;      ///< Captured streams are stored, even if nothing else would need them.
    bool browsed = false;      ///< Without a journal, the newest lines stay for `pillion logs`.
    bool journals_all = true;  ///< A journal takes the streams that are not captured too.
    bool read_only = false;    ///< For looking at a journal: nothing is added, repaired or warned of.
    std::uint64_t memory_bound = scaled_to_limits(std::uint64_t{16} << 20U);
    std::uint64_t disk_bound = std::uint64_t{256} << 20U;
    std::size_t orphan_bound = 100;  ///< How many names that have no process keep their Logs in memory.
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

  /// Blocks while it scans the journal.
  static Result<std::unique_ptr<Store>> open(Scheduler& scheduler, Executor& disk, Policy policy);
  Store(Scheduler& scheduler, Executor& disk, Policy policy);
  ~Store();

  Scheduler& scheduler() const { return scheduler_; }
  Executor& disk() const { return disk_; }
  const Policy& policy() const { return policy_; }
  bool has_journal() const { return journal_ != nullptr; }
  std::map<std::string, Log>& logs() { return logs_; }

  /// The Log of a process that exists, made if need be. It lasts until `forget`. Ask for all the first
  /// processes on one turn of the loop: the journals of other names count as orphans from the next.
  Log& log(const std::string& name);

  /// The process is gone for good, and has no Reader. Its Log is an orphan: it is still written and can be
  /// browsed, and past the `orphan_bound` only its files are left.
  void forget(const std::string& name);

  /// Gives a name of which only the files are left its Log again, as an orphan. Blocks while it scans them.
  void reopen(const std::string& name);

  /// How many of the Logs are not orphans.
  std::size_t process_count() const { return logs_.size() - orphans_.size(); }

  /// Stores records that another Pillion made, the first of them as line `first`. Those below the
  /// present end are known already and are passed over. False, and nothing stored, if one is malformed.
  bool import(const std::string& name, LineNumber first, std::string_view records);

  Batch make_note(Source source, std::string_view text);

  /// The policy's, or less while memory is scarce.
  std::uint64_t memory_bound() const;

  /// Brings memory back within its bound now, which would otherwise happen on the loop's next turn.
  /// No Excerpt is valid after this.
  void make_room();

  /// Calls `done` on a later turn, once every line so far is in the journal or cannot be.
  void flush(std::function<void()> done);

  /// Makes each Log's highest marker again if it is gone, even with no new line to write.
  void restore_markers();

  /// Drops lines whose status is `least` or above until the tier takes `target` bytes at most.
  /// `before_loss` is told of each Log that is about to lose some.
  void shed(Tier tier, std::uint64_t target, DropPriority::Status least,
            const std::function<void(Log&)>& before_loss = {});

  // For the Logs and the Journal.
  void on_append(Log& log);
  void want_load(std::weak_ptr<PendingLoad> load);
  void clean_up_soon();
  bool has_too_many_orphans() const { return orphans_.size() > orphans_kept(); }
  bool can_cache_written() const;
  void make_room_in_cache();

  Masks masks;
  Gate gate;  ///< Closed while a healthy disk catches up.
  Observers process_added;
  Usage usage;
  std::optional<Syncer> syncer;  ///< Without it, nothing in the journal is synced.

 private:
  /// An orphan of which only the files are left.
  struct Closed {
    std::string name;
    LineNumber end;
    std::uint64_t size;
  };

  std::size_t orphans_kept() const { return journal_ ? policy_.orphan_bound : 0; }
  void clean_up();
  void add_orphan(const FolderScan& scan);
  void close_old_orphans();

  Scheduler& scheduler_;
  Executor& disk_;
  Policy policy_;
  std::map<std::string, Log> logs_;
  std::list<Log*> orphans_;       // The oldest first.
  std::list<Closed> closed_;      // Likewise. Their files are the first to go for the disk's bound.
  bool knows_processes_ = false;  // Until then every Log only seems an orphan.
  std::unique_ptr<Journal> journal_;
  std::vector<std::function<void()>> flushed_;
  Timer clean_up_;
};

}  // namespace pillion::logs
