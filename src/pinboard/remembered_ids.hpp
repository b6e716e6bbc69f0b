#pragma once

#include "base/scheduler.hpp"
#include "instances/id.hpp"
#include "state/checkpoint.hpp"

namespace pillion::pinboard {

/// Keeps in a process's Checkpoint what the next Pillion needs to reclaim the ids that are placed here. That
/// is safe however stale it is: Pinboard gives back only those that the session still has, and the children
/// that had them have died with their Pillion.
class RememberedIds {
 public:
  static constexpr const char* section = "pinboard";

  struct Record {
    std::string session{};
    std::vector<instances::Id> ids{};
  };

  /// Empty if there is none.
  static Record recall(state::Checkpoint& checkpoint, std::string_view process);

  RememberedIds(Scheduler& scheduler, state::Checkpoint& checkpoint, std::function<Record()> present);

  /// Saves at once, or after a pause that grows with the last record, so that a flood of ids costs little.
  void changed();
  /// Cuts that pause short.
  void flush();

 private:
  void save();

  Scheduler& scheduler_;
  state::Checkpoint& checkpoint_;
  std::function<Record()> present_;
  Instant not_before_{};
  Timer save_;
};

}  // namespace pillion::pinboard
