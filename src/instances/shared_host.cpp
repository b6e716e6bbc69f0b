#include <algorithm>
#include <set>

#include "instances/local_host.hpp"
#include "instances/shared_child.hpp"

namespace pillion::instances {
namespace {

/// Gives each id to one copy, where it stays until it is evicted or that child ends.
class SharedHost final : public LocalHost {
 public:
  SharedHost(supervise::Context& context, supervise::Unit& unit)
      : LocalHost(context.scheduler),
        context_(context),
        unit_(unit),
        follow_(context.scheduler, [this] { follow_children(); }),
        subscription_(unit.changed.subscribe([this] { follow_.soon(); })) {}

 private:
  std::vector<Inventory::Item> items() const override {
    std::vector<Inventory::Item> all;
    for (const auto& [serial, child] : children_) {
      for (const auto& [id, leaving] : child.ids()) all.push_back({id, child.port(), leaving});
    }
    return all;
  }

  SharedChild* child_with(const Id& id) {
    const auto found =
        std::ranges::find_if(children_, [&](auto& one) { return one.second.ids().contains(id); });
    return found == children_.end() ? nullptr : &found->second;
  }

  const supervise::ReplicaState* choose_copy(const Open& wish) const {
    // Better one that has been replaced already, so that the id does not move again at once.
    const auto load = [this](const supervise::ReplicaState* copy) {
      const auto child = children_.find(copy->serial);
      return std::tuple(copy->phase, copy->turn == supervise::Turn::due,
                        child == children_.end() ? 0 : child->second.ids().size());
    };
    const supervise::ReplicaState* best = nullptr;
    for (const supervise::ReplicaState* copy : unit_.replicas()) {
      if (copy->pid && wish.port != 0 && copy->port == wish.port) return copy;
      if (copy->ready && (best == nullptr || load(copy) < load(best))) best = copy;
    }
    return best;
  }

  bool open(const Open& wish) override {
    if (child_with(wish.id)) return true;
    const supervise::ReplicaState* copy = choose_copy(wish);
    if (!copy) return false;
    const auto dropped = [this](const Id& id, Instant since) { report(Gone{{id}, since}); };
    children_.try_emplace(copy->serial, context_, unit_, *copy, dropped).first->second.add(wish.id);
    report(Opened{wish.id, copy->port});
    return true;
  }

  void evict(const std::vector<Id>& ids, Instant force_at) override {
    std::vector<SharedChild*> touched;
    for (const Id& id : ids) {
      SharedChild* child = child_with(id);
      if (!child) continue;
      child->mark(id);
      if (std::ranges::count(touched, child) == 0) touched.push_back(child);
    }
    for (SharedChild* child : touched) child->evict(force_at);
    // As for one child: a stop has no request to wait for when every id is leaving.
    const auto stays = [](const Inventory::Item& item) { return !item.leaving; };
    if (!touched.empty() && unit_.status().run.stopped_by && std::ranges::none_of(items(), stays))
      unit_.drained(supervise::Proxy::pinboard, 0);
  }

  void follow_children() {
    std::erase_if(children_, [this](const auto& entry) {
      const SharedChild& child = entry.second;
      if (!child.is_gone()) return false;
      Gone gone{.since = context_.scheduler.now()};
      for (const auto& [id, leaving] : child.ids()) gone.ids.push_back(id);
      if (!gone.ids.empty()) report(std::move(gone));
      return true;
    });
  }

  supervise::Context& context_;
  supervise::Unit& unit_;
  std::map<std::uint64_t, SharedChild> children_;  ///< By serial.
  Timer follow_;
  Subscription subscription_;
};

/// Stateless children have nothing to lose, so the ids belong to none of them, and are simply forgotten.
class StatelessHost final : public LocalHost {
 public:
  explicit StatelessHost(Scheduler& scheduler) : LocalHost(scheduler), scheduler_(scheduler) {}

 private:
  std::vector<Inventory::Item> items() const override {
    std::vector<Inventory::Item> all;
    all.reserve(ids_.size());
    for (const Id& id : ids_) all.push_back({id});
    return all;
  }

  bool open(const Open& wish) override {
    ids_.insert(wish.id);
    return true;
  }

  void evict(const std::vector<Id>& ids, Instant /*force_at*/) override {
    Gone gone{.since = scheduler_.now()};
    std::ranges::copy_if(ids, std::back_inserter(gone.ids),
                         [this](const Id& id) { return ids_.erase(id) > 0; });
    report(std::move(gone));
  }

  Scheduler& scheduler_;
  std::set<Id> ids_;
};

}  // namespace

std::unique_ptr<Host> make_shared_host(supervise::Context& context, supervise::Unit& unit) {
  if (unit.spec().instances == config::Instances::stateless)
    return std::make_unique<StatelessHost>(context.scheduler);
  return std::make_unique<SharedHost>(context, unit);
}

}  // namespace pillion::instances
