#pragma once

#include <memory>
#include <utility>

namespace pillion {

/// A member of an object that hands out callbacks which may be called after the object is destroyed.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  /// The callback, made to do nothing once this is destroyed. Call the result on the owner's thread.
  auto guard(auto callback) const {
    return [alive = std::weak_ptr(alive_), callback = std::move(callback)]<typename... Args>(Args&&... args) {
      if (!alive.expired()) callback(std::forward<Args>(args)...);
    };
  }

 private:
  std::shared_ptr<void> alive_ = std::make_shared<char>();
};

}  // namespace pillion
