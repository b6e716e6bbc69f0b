#include "instances/local_host.hpp"

#include "base/overloaded.hpp"

namespace pillion::instances {

config::Environment variables_for(const Id& id) {
  return {{"PILLION_NAMESPACE", std::string(id.space())}, {"PILLION_INSTANCE_ID", std::string(id.name())}};
}

LocalHost::LocalHost(Scheduler& scheduler)
    : scheduler_(scheduler),
      fence_timer_(scheduler, [this] { evict_all(); }),
      post_(scheduler, [this] { deliver(); }) {}

void LocalHost::order(Order order) {
  std::visit(Overloaded{
                 [this](Survey) { report(Inventory{items(), fence_.session}); },
                 [this](const Open& wish) {
                   const Instant now = scheduler_.now();
                   if (now >= fence_.evict_at || !open(wish)) report(Gone{{wish.id}, now});
                 },
                 [this](const Evict& wish) { evict(wish.ids, wish.force_at); },
                 [this](Fence& fence) {
                   fence_ = std::move(fence);
                   fence_timer_.at(fence_.evict_at);
                 },
             },
             order);
}

void LocalHost::evict_all() {
  std::vector<Id> ids;
  for (Inventory::Item& item : items()) ids.push_back(std::move(item.id));
  evict(ids, fence_.force_at);
}

void LocalHost::report(Report report) {
  reports_.push_back(std::move(report));
  post_.soon();
}

void LocalHost::deliver() {
  for (const Report& report : std::exchange(reports_, {})) {
    if (const auto listener = listener_) listener(report);  // It may replace itself.
  }
}

}  // namespace pillion::instances
