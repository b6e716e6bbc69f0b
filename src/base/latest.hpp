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
/// use looks again, and settles for the last answer if the new one is slow. The thread for that is taken at
/// once and kept, since a child may use up the system's.
template <typename T>
class Latest {
 public:
  /// `look_up` must own whatever it touches.
  explicit Latest(std::function<T()> look_up, std::optional<T> known = {}) {
    state_->look_up = std::move(look_up);
    state_->answer = std::move(known);
    take_thread();
  }
  Latest(Latest&&) = default;
  Latest& operator=(Latest&&) = delete;
  ~Latest() {
    if (!state_) return;
    const std::scoped_lock lock(state_->mutex);
    state_->ended = true;
    state_->changed.notify_all();
  }

  /// Waits 100 ms at most, or a second for the first answer, and not at all behind a look-up that hangs.
  std::optional<T> get() {
    std::unique_lock lock(state_->mutex);
    if (!state_->looking && (has_thread_ || take_thread())) {
      state_->looking = true;
      state_->changed.notify_all();
      state_->changed.wait_for(lock, state_->answer ? 100ms : 1000ms, [this] { return !state_->looking; });
    }
    return state_->answer;
  }

 private:
  struct State {
    void serve() {
      std::unique_lock lock(mutex);
      for (;;) {
        changed.wait(lock, [this] { return looking || ended; });
        if (ended) return;
        lock.unlock();
        std::optional<T> found = look();
        lock.lock();
        if (found) answer = std::move(found);
        looking = false;
        changed.notify_all();
      }
    }

    std::optional<T> look() {
      try {
        return look_up();
      } catch (const std::exception&) {
        return std::nullopt;
      }
    }

    std::function<T()> look_up;
    std::mutex mutex;
    std::condition_variable changed;
    std::optional<T> answer;
    bool looking = false;
    bool ended = false;
  };

  bool take_thread() {
    has_thread_ = start_thread([state = state_] { state->serve(); }).has_value();
    return has_thread_;
  }

  std::shared_ptr<State> state_ = std::make_shared<State>();
  bool has_thread_ = false;
};

}  // namespace pillion
