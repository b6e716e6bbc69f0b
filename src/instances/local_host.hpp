#pragma once

#include "base/scheduler.hpp"
#include "config/config.hpp"
#include "instances/host.hpp"

namespace pillion::instances {

/// The variables that name an id to its child or its evict hook.
config::Environment variables_for(const Id& id);

/// What the Hosts beside their children have in common: the fence, and reports that wait for the next turn.
class LocalHost : public Host {
 public:
  explicit LocalHost(Scheduler& scheduler);

  void order(Order order) final;
  void listen(std::function<void(const Report&)> listener) final { listener_ = std::move(listener); }

 protected:
  virtual std::vector<Inventory::Item> items() const = 0;
  /// False if the id cannot be held now.
  virtual bool open(const Id& id) = 0;
  virtual void evict(const std::vector<Id>& ids, Instant force_at) = 0;

  void report(Report report);

 private:
  void evict_all();
  void deliver();

  Scheduler& scheduler_;
  Fence fence_;
  Timer fence_timer_;
  std::function<void(const Report&)> listener_;
  std::vector<Report> reports_;
  Timer post_;
};

}  // namespace pillion::instances
