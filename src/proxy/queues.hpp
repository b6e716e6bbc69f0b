#pragma once

#include <cstdint>
#include <list>
#include <unordered_map>

#include "base/scheduler.hpp"

namespace pillion::proxy {

/// For each port whose listen backlog is full, the requests that wait for it. Only the first keeps trying,
/// so none is overtaken and a long queue costs no more than a short one.
class BacklogQueues {
 public:
  /// Held for as long as a request waits. Its timer is set whenever it should try at once.
  class Place {
   public:
    Place(BacklogQueues& queues, std::uint16_t port, Timer& timer)
        : queues_(queues),
          queue_(queues.by_port_[port]),
          entry_(queue_.insert(queue_.end(), &timer)),
          port_(port) {}
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;

    ~Place() {
      const bool was_first = first();
      queue_.erase(entry_);
      if (queue_.empty()) queues_.by_port_.erase(port_);
      if (was_first) queues_.call_first(port_);
    }

    bool first() const { return entry_ == queue_.begin(); }

   private:
    BacklogQueues& queues_;
    std::list<Timer*>& queue_;
    std::list<Timer*>::iterator entry_;
    std::uint16_t port_;
  };

  bool any_waiting(std::uint16_t port) const { return by_port_.contains(port); }

  void call_first(std::uint16_t port) {
    if (const auto found = by_port_.find(port); found != by_port_.end()) found->second.front()->soon();
  }

 private:
  std::unordered_map<std::uint16_t, std::list<Timer*>> by_port_;
};

}  // namespace pillion::proxy
