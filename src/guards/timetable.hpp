#pragma once

#include <vector>

#include "calendar/zone.hpp"
#include "supervise/unit.hpp"

namespace pillion::guards {

/// The section "schedule" of a Checkpoint. Times are seconds since 1970.
struct SavedSchedule {
  /// From `from` to `to`, both included.
  struct Span {
    std::uint64_t from = 0;
    std::uint64_t to = 0;
  };

  std::string schedule{};  ///< With its zone.
  /// The times that must not come due again, in order. One last time would not do: a clock that was once
  /// years ahead would end the schedule for those years.
  std::vector<Span> passed{};
  bool is_queued = false;
  std::uint64_t last_success = 0;
};

/// Orders a run of a Unit at each time of its schedule. A time is on the disk before its run is ordered, so a
/// crash may cost a run, but repeats none. Call from the loop's thread.
class Timetable {
 public:
  /// The Unit has a schedule, and outlives this.
  /// While `must_yield` holds, a run that is due is not ordered.
  Timetable(Scheduler& scheduler, supervise::Unit& unit, state::Checkpoint& checkpoint,
            std::function<bool()> must_yield);

  /// The Unit or its settings have changed.
  void follow();
  /// Looks at the time of day again, as after a step.
  void look() { timer_.soon(); }

  bool is_about_to_order() const { return must_order_ || (next_ && *next_ <= now()); }

  static constexpr const char* section = "schedule";

 private:
  void take_up_settings(bool may_catch_up);
  void tick();
  void come_due(calendar::Time now);
  void order_run();
  std::optional<calendar::Time> next_after(calendar::Time time) const;
  void mark_passed(calendar::Time from, calendar::Time to);
  void save(state::Checkpoint::When when);
  calendar::Time now() const;

  Scheduler& scheduler_;
  supervise::Unit& unit_;
  state::Checkpoint& checkpoint_;
  std::function<bool()> must_yield_;
  calendar::Schedule schedule_;
  std::optional<calendar::Zone> zone_;
  SavedSchedule saved_;
  calendar::Time waiting_since_{};
  std::optional<calendar::Time> next_;
  bool must_order_ = false;  ///< Once the checkpoint is saved.
  std::uint64_t ended_run_;
  std::uint64_t skipped_ = 0;
  Subscription on_saved_;
  Timer timer_;
};

}  // namespace pillion::guards
