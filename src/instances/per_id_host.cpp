#include <map>

#include "base/log.hpp"
#include "instances/local_host.hpp"

namespace pillion::instances {
namespace {

/// Ids that each have a child: a replica of the Unit, with the id as its key. A child is never restarted.
/// Its id is gone, and the next request opens it again, after a back-off if it keeps failing.
class PerIdHost final : public LocalHost {
 public:
  PerIdHost(Scheduler& scheduler, supervise::Unit& unit)
      : LocalHost(scheduler),
        scheduler_(scheduler),
        unit_(unit),
        follow_(scheduler, [this] { follow_replicas(); }),
        subscription_(unit.replicas_changed.subscribe([this] { follow_.soon(); })) {}

 private:
  struct Held {
    Held(Scheduler& scheduler, std::function<void()> on_deadline)
        : deadline(scheduler, std::move(on_deadline)) {}

    Timer deadline;  ///< For its start, or once it is leaving, for its end.
    std::optional<Instant> force_at;
    std::uint16_t port = 0;  ///< Once it is ready.
    bool leaving = false;
  };

  /// No request would have waited for longer.
  Duration start_timeout() const { return std::min<Duration>(unit_.spec().start_timeout, 30s); }

  std::vector<Inventory::Item> items() const override {
    std::vector<Inventory::Item> all;
    all.reserve(held_.size());
    for (const auto& [id, held] : held_) all.push_back({id, held.port, held.leaving});
    return all;
  }

  bool open(const Open& wish) override {
    const Id& id = wish.id;
    if (held_.contains(id)) return true;
    if (!id.listed()) return false;
    const std::string label(unit_.spec().namespaces.size() > 1 ? id.text() : id.name());
    const auto entry = held_.try_emplace(id, scheduler_, [this, id] { enforce_deadline(id); }).first;
    entry->second.deadline.after(start_timeout());
    const bool is_wanted = unit_.want(id.text(), {.env = variables_for(id), .label = label});
    if (!is_wanted) held_.erase(entry);
    return is_wanted;
  }

  void evict(const std::vector<Id>& ids, Instant force_at) override {
    for (const Id& id : ids) {
      const auto entry = held_.find(id);
      if (entry == held_.end()) continue;
      Held& held = entry->second;
      held.leaving = true;
      held.force_at = std::min(force_at, held.force_at.value_or(force_at));
      held.deadline.at(held.force_at);
      unit_.unwant(id.text());
    }
  }

  void enforce_deadline(const Id& id) {
    Held& held = held_.at(id);
    if (held.leaving) return unit_.kill(id.text(), "its id must be evicted");
    log::warning("{}: the child for {} was not ready within {}; it must listen on $PORT", unit_.spec().name,
                 id.text(), format_duration(start_timeout()));
    held.leaving = true;
    unit_.replica(id.text()).pid ? unit_.kill(id.text(), "it never became ready") : unit_.unwant(id.text());
  }

  void follow_replicas() {
    for (auto entry = held_.begin(); entry != held_.end();)
      entry = follow_replica(entry->first, entry->second) ? std::next(entry) : held_.erase(entry);
    unit_.prune_replicas();
  }

  /// False once the id is gone.
  bool follow_replica(const Id& id, Held& held) {
    const supervise::ReplicaState& replica = unit_.replica(id.text());
    if (!replica.wanted && !replica.pid) {
      // A spawn that failed has said so itself.
      const bool crashed =
          replica.phase == supervise::Phase::backoff && !held.leaving && !replica.unspawnable;
      if (crashed) log::warning("{}: the child for {}: {}", unit_.spec().name, id.text(), replica.detail);
      report(Gone{{id}, scheduler_.now()});
      return false;
    }
    if (!replica.wanted && !held.leaving) {
      held.leaving = true;
      held.deadline.cancel();
    }
    if (replica.ready && !held.leaving && held.port == 0) {
      held.port = replica.port;
      held.deadline.cancel();
      report(Opened{id, held.port});
    }
    return true;
  }

  Scheduler& scheduler_;
  supervise::Unit& unit_;
  std::map<Id, Held> held_;
  Timer follow_;
  Subscription subscription_;
};

}  // namespace

std::unique_ptr<Host> make_per_id_host(Scheduler& scheduler, supervise::Unit& unit) {
  return std::make_unique<PerIdHost>(scheduler, unit);
}

}  // namespace pillion::instances
