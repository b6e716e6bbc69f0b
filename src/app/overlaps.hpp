#pragma once

#include "core/client.hpp"
#include "logs/store.hpp"
#include "state/overlap_folder.hpp"

namespace pillion::app {

/// For the Pillion that has a wrapped job's state directory, once its own run is over: takes in the records
/// of the runs that overlapped it, as runs that Core is owed. Call from the loop's thread.
class Overlaps {
 public:
  /// `own` is as for `OverlapFolder::oldest_ended`.
  Overlaps(Executor& disk, logs::Store& store, core::Client& core, const std::string& state_dir,
           std::string process, std::string own = "");

  /// Takes in each that has ended and lets the client linger, until there is no other.
  void deliver(std::function<void()> done);
  /// `done` is never called then.
  void stop();

 private:
  void take_next();
  void copy_lines();
  void end_import();
  void remove_once_saved();
  core::Agent& agent() const { return *core_.agent_of(process_); }

  Executor& disk_;
  logs::Store& store_;
  core::Client& core_;
  state::OverlapFolder folder_;
  std::string process_;
  std::string own_;
  std::function<void()> done_;
  bool has_lingered_ = false;  ///< Since the last record was taken in.
  std::string last_id_;
  std::vector<std::unique_ptr<logs::Store>> sources_;  ///< Kept, as the disk may still have a job of theirs.

  // Of the record that is being taken in.
  std::optional<state::OverlapFolder::Record> record_;
  supervise::SavedIntent end_;
  std::unique_ptr<logs::Reader> reader_;
  logs::LineNumber next_line_ = 0;
  Subscription wake_up_;
  Timer copy_;
  Timer remove_;
};

}  // namespace pillion::app
