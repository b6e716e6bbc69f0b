#pragma once

#include <functional>
#include <memory>
#include <vector>

namespace pillion {

/// Keeps an observer subscribed for as long as it is held.
using Subscription = std::shared_ptr<void>;

/// Functions to call when something changed. An observer may subscribe or unsubscribe while called.
class Observers {
 public:
  [[nodiscard]] Subscription subscribe(std::function<void()> observer) {
    auto held = std::make_shared<std::function<void()>>(std::move(observer));
    std::erase_if(observers_, [](const auto& weak) { return weak.expired(); });
    observers_.push_back(held);
    return held;
  }

  void notify() const {
    const auto current = observers_;
    for (const auto& weak : current) {
      if (const auto observer = weak.lock()) (*observer)();
    }
  }

 private:
  std::vector<std::weak_ptr<std::function<void()>>> observers_;
};

}  // namespace pillion
