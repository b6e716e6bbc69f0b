#pragma once

#include "instances/host.hpp"
#include "supervise/unit.hpp"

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
  virtual bool open(const Open& wish) = 0;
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

/// Its two kinds: a child for each id, and copies that hold many each.
std::unique_ptr<Host> make_per_id_host(Scheduler& scheduler, supervise::Unit& unit);
std::unique_ptr<Host> make_shared_host(supervise::Context& context, supervise::Unit& unit);

}  // namespace pillion::instances
