#pragma once

#include <functional>
#include <list>
#include <memory>

#include "base/observers.hpp"
#include "base/shortage.hpp"

namespace pillion::logs {

/// Holds back the readers of pipes while a queue behind them is full. They go on in the order in which
/// they came, so a flood cannot keep the room for itself.
class Gate {
 public:
  bool is_open() const { return open_; }

  /// Calls `resume` once, when it is the caller's turn.
  [[nodiscard]] Subscription wait(std::function<void()> resume) {
    auto held = std::make_shared<std::function<void()>>(std::move(resume));
    while (!waiting_.empty() && waiting_.back().expired()) waiting_.pop_back();
    waiting_.push_back(held);
    return held;
  }

  void close() { open_ = false; }

  /// Lets the waiting through, until one of them closes it again.
  void open() {
    open_ = true;
    while (open_ && !waiting_.empty()) {
      const auto resume = waiting_.front().lock();
      waiting_.pop_front();
      if (resume) contain(*resume);
    }
  }

 private:
  bool open_ = true;
  std::list<std::weak_ptr<std::function<void()>>> waiting_;
};

}  // namespace pillion::logs
