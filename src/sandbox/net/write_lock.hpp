#pragma once

#include <list>

#include "sandbox/net/connection.hpp"

namespace pillion::sandbox {

/// A lock for the sandbox's tasks, granted in the order in which they ask.
class WriteLock {
 public:
  bool is_held() const { return held_; }

  Task<> acquire();
  void release();

 private:
  bool held_ = false;
  std::list<asio::steady_timer*> waiting_;  ///< Each belongs to a task that wakes when it is cancelled.
};

}  // namespace pillion::sandbox
