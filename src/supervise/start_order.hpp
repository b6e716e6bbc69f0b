#pragma once

#include <map>
#include <set>

#include "supervise/unit.hpp"

namespace pillion::supervise {

/// Why those that come after this process must wait, such as "not ready". Empty if they need not.
std::string obstacle_of(const Process* process);

/// Enforces `after`: holds a start back until what it names is ready or has succeeded, and stops
/// everything in the reverse order.
class StartOrder {
 public:
  explicit StartOrder(Scheduler& scheduler);

  /// Adds a Unit, or follows its latest settings. A name that is not added yet counts as not ready.
  void set(Unit& unit);
  /// Not during `stop_all`.
  void remove(const std::string& name);

  /// Closes the gate of each Unit once all that come after it are over, then calls `done`. Of those that
  /// are free to stop, only the ones with the highest `priority` do, so `after` wins where the two disagree.
  void stop_all(std::function<void()> done);

 private:
  struct Node {
    Unit* unit = nullptr;
    Subscription subscription;
    std::vector<std::string> after;
    std::set<std::string> dependents;
    std::string obstacle = "not started";  ///< Why its dependents must wait; empty if they need not.
    std::size_t dependents_left = 0;       ///< During `stop_all`: those not finished yet.
    int rank = 0;                          ///< During `stop_all`: its priority.
    bool finished = false;
  };

  void touch(const std::string& name);
  void settle();
  void update_dependents(Node& node);
  void update_blocker(const Node& node);
  void continue_stop(const std::string& name, Node& node);
  void finish_stop(Node& node);
  void unlink(const std::string& name, Node& node);
  void erase_if_unused(const std::string& name);

  std::map<std::string, Node> nodes_;
  std::vector<std::string> touched_;
  Timer settle_;  ///< Works through `touched_`, so that a long chain needs no deep stack.
  std::function<void()> stopped_;
  std::size_t unfinished_ = 0;
  std::multiset<int> free_ranks_;                   ///< Of the unfinished nodes that have no dependents left.
  std::map<int, std::set<std::string>> outranked_;  ///< Those of them that wait for a higher one, by rank.
};

}  // namespace pillion::supervise
