#pragma once

#include <map>

#include "instances/local_host.hpp"
#include "supervise/unit.hpp"

namespace pillion::instances {

/// Ids that each have a child: a replica of the Unit, with the id as its key. A child is never restarted.
/// Its id is gone, and the next request opens it again, after a back-off if it keeps failing.
class PerIdHost final : public LocalHost {
 public:
  static constexpr Duration start_timeout = 30s;

  PerIdHost(Scheduler& scheduler, supervise::Unit& unit);

 private:
  struct Held {
    Held(Scheduler& scheduler, std::function<void()> on_deadline)
        : deadline(scheduler, std::move(on_deadline)) {}

    Timer deadline;  ///< For its start, or once it is leaving, for its end.
    std::optional<Instant> force_at;
    std::uint16_t port = 0;  ///< Once it is ready.
    bool leaving = false;
  };

  std::vector<Inventory::Item> items() const override;
  bool open(const Id& id) override;
  void evict(const std::vector<Id>& ids, Instant force_at) override;

  void enforce_deadline(const Id& id);
  void follow_replicas();
  /// False once the id is gone.
  bool follow_replica(const Id& id, Held& held);

  Scheduler& scheduler_;
  supervise::Unit& unit_;
  std::map<Id, Held> held_;
  Timer follow_;
  Subscription subscription_;
};

}  // namespace pillion::instances
