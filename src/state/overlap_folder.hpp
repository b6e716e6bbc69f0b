#pragma once

#include <optional>
#include <string>

#include "base/fd.hpp"
#include "base/result.hpp"
#include "base/time.hpp"

namespace pillion::state {

/// Where the runs of a job keep their records while an earlier run has the state directory. Each has a state
/// directory of its own here, named for when it began. All of it blocks.
class OverlapFolder {
 public:
  static constexpr std::size_t most_runs = 256;

  /// A run that is over. Nobody else takes it while this lasts.
  struct Record {
    std::string id;
    std::string path;
    std::string intent;  ///< That section of its checkpoint.
    Fd lock;
  };

  OverlapFolder(const std::string& state_dir, std::string process);

  /// Whether the Pillion that has the state directory takes in records, as that one has said.
  static bool is_open(const std::string& state_dir);
  static void set_open(const std::string& state_dir, bool is_open);

  /// Gives the path for a run that begins now. Fails if `most_runs` are here.
  Result<std::string> add(WallTime now) const;

  /// The one that began first. `own` is the path of this Pillion's own run, which it has locked already.
  std::optional<Record> oldest_ended(WallTime now, const std::string& own) const;

  /// Saves a record's journal from `remove`, and gives its new path.
  std::string set_journal_aside(const std::string& id) const;

  /// Does nothing if there is no such record.
  void remove(const std::string& id) const;

 private:
  std::string path_;
  std::string process_;
};

}  // namespace pillion::state
