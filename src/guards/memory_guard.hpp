#pragma once

#include <map>
#include <vector>

#include "base/executor.hpp"
#include "base/lifetime.hpp"
#include "supervise/unit.hpp"

namespace pillion::guards {

/// Samples the children of a Unit that has `max_memory`, and has it replace those that stay above. Call from
/// the loop's thread.
class MemoryGuard {
 public:
  static constexpr Duration interval = 1s;
  static constexpr unsigned samples_needed = 3;

  /// What these processes take together. Any figure up to the limit will do if they are within it.
  using Measure = std::function<std::uint64_t(const std::vector<os::Pid>& tree, std::uint64_t limit)>;

  /// `measure` is called on `sampler`. The Unit outlives this.
  MemoryGuard(Scheduler& scheduler, Executor& sampler, Measure measure, supervise::Unit& unit);

  /// The Unit or its replicas have changed.
  void follow();

 private:
  struct Sample {
    std::string key;
    os::Pid child;
    std::vector<os::Pid> tree;
    std::uint64_t bytes = 0;
  };

  struct Excess {
    unsigned samples = 0;  ///< In a row.
    unsigned acts_at = samples_needed;
  };

  void sample();
  void judge(const std::vector<Sample>& samples);

  Executor& sampler_;
  Measure measure_;
  supervise::Unit& unit_;
  std::map<os::Pid, Excess> above_;  ///< By child.
  bool is_sampling_ = false;
  Subscription on_replicas_;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace pillion::guards
