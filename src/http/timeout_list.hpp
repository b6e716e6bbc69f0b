#pragma once

#include <cstddef>

#include "base/scheduler.hpp"

namespace pillion::http {

/// Things that all wait for the same length of time, oldest first. Joining and leaving allocate nothing
/// and, while the list is in steady use, touch no timer. It outlives its members.
class TimeoutList {
 public:
  /// On one list at most, which it leaves when it is destroyed.
  class Member {
   public:
    Member() = default;
    Member(const Member&) = delete;
    Member& operator=(const Member&) = delete;
    virtual ~Member() { leave(); }

    void leave();

    /// Its time is up, and it has left the list. May destroy it.
    virtual void on_expired() = 0;

   private:
    friend class TimeoutList;

    TimeoutList* list_ = nullptr;
    Member* older_ = nullptr;
    Member* newer_ = nullptr;
    Instant joined_;
  };

  TimeoutList(Scheduler& scheduler, Duration timeout);

  /// One that is on this list already keeps its place.
  void add(Member& member);

  std::size_t size() const { return size_; }
  Member* oldest() const { return oldest_; }

 private:
  void expire();

  Scheduler& scheduler_;
  Duration timeout_;
  Timer timer_;
  Member* oldest_ = nullptr;
  Member* newest_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace pillion::http
