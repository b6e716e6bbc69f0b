#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "base/shortage.hpp"
#include "base/time.hpp"

namespace pillion {

/// The answer to a look-up that is nearly always instant but can hang, as a file on a lost mount does. Each
/// use looks again, on a short-lived thread, and settles for the last answer if the new one is slow.
template <typename T>
class Latest {
 public:
  /// `look_up` must own whatever it touches.
  explicit Latest(std::function<T()> look_up, std::optional<T> known = {}) {
    state_->look_up = std::move(look_up);
    state_->answer = std::move(known);
  }

  /// Waits 100 ms at most, or a second for the first answer, and not at all behind a look-up that hangs.
  std::optional<T> get() {
    std::unique_lock lock(state_->mutex);
    if (!state_->looking && start_thread([state = state_] { state->look(); })) {
      state_->looking = true;
      state_->changed.wait_for(lock, state_->answer ? 100ms : 1000ms, [this] { return !state_->looking; });
    }
    return state_->answer;
  }

 private:
  struct State {
    void look() {
      std::optional<T> found;
      try {
        found = look_up();
      } catch (const std::exception&) {
        found.reset();
      }
      const std::scoped_lock lock(mutex);
      if (found) answer = std::move(found);
      looking = false;
      changed.notify_one();
    }

    std::function<T()> look_up;
    std::mutex mutex;
    std::condition_variable changed;
    std::optional<T> answer;
    bool looking = false;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace pillion
