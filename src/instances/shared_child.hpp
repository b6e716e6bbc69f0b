#pragma once

#include <deque>
#include <map>

#include "instances/host.hpp"
#include "supervise/unit.hpp"

namespace pillion::instances {

/// The ids that live together in one child. Evicting one calls the evict hook. With no hook, or one that
/// fails or takes more than half of the time, the child is replaced, and at the deadline it is killed.
class SharedChild {
 public:
  /// `dropped` hears of each id that the hook has ended, and of when it was asked to.
  SharedChild(supervise::Context& context, supervise::Unit& unit, const supervise::ReplicaState& replica,
              std::function<void(const Id&, Instant)> dropped);

  /// Until then its ids may be alive.
  bool is_gone() const;
  std::uint16_t port() const { return port_; }
  /// Each is true once it is leaving.
  const std::map<Id, bool>& ids() const { return ids_; }

  void add(const Id& id) { ids_.emplace(id, false); }
  /// Marks one of its ids. `evict` then ends those that are marked.
  void mark(const Id& id);
  void evict(Instant force_at);

 private:
  void call_hooks();
  void call_hook(const Id& id);
  void replace(std::string_view reason);
  void drop(const Id& id, Instant since);

  supervise::Context& context_;
  supervise::Unit& unit_;
  std::string key_;
  unsigned copy_;
  std::uint64_t serial_;
  std::uint16_t port_;
  supervise::Lifecycle::Spec spec_;
  std::function<void(const Id&, Instant)> dropped_;
  std::map<Id, bool> ids_;
  std::size_t leaving_ = 0;
  std::deque<Id> awaiting_hook_;
  std::map<Id, std::unique_ptr<supervise::Call>> hooks_;
  bool is_being_replaced_ = false;
  std::optional<Instant> force_at_;
  Timer hooks_late_;
  Timer force_;
};

}  // namespace pillion::instances
