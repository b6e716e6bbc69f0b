#pragma once

#include <deque>
#include <map>

#include "instances/local_host.hpp"
#include "supervise/unit.hpp"

namespace pillion::instances {

/// Ids that live together in one child. Evicting one calls the evict hook. With no hook, or one that fails
/// or takes more than half of the time, the child is restarted, and at the deadline it is killed.
/// A stateless child has nothing to lose, so its ids are simply forgotten.
class SharedHost final : public LocalHost {
 public:
  SharedHost(supervise::Context& context, supervise::Unit& process);

 private:
  std::vector<Inventory::Item> items() const override;
  bool open(const Id& id) override;
  void evict(const std::vector<Id>& ids, Instant force_at) override;

  void call_hooks();
  void call_hook(const Id& id);
  void restart(std::string_view reason);
  void forget(const Id& id, Instant since);
  void follow_child();
  void end_eviction();

  supervise::Context& context_;
  supervise::Unit& process_;
  std::uint64_t child_ = 0;
  std::map<Id, bool> held_;  ///< True once it is leaving.
  std::size_t leaving_ = 0;
  std::deque<Id> awaiting_hook_;
  std::map<Id, std::unique_ptr<supervise::Call>> hooks_;
  bool restarting_ = false;
  std::optional<Instant> force_at_;
  Timer hooks_late_;
  Timer force_;
  Subscription subscription_;
};

}  // namespace pillion::instances
