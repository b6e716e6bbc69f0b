#pragma once

#include <map>

#include "instances/local_host.hpp"
#include "supervise/managed.hpp"

namespace pillion::instances {

/// The children of a `per-id` process, one for each id. A child is never restarted: its id is gone, and
/// the next request opens it again, after a back-off if it keeps failing.
class Tenants final : public LocalHost {
 public:
  using Buried = std::function<void(const supervise::Status&)>;

  static constexpr Duration start_timeout = 30s;

  /// `spec` is read for each new child. `buried` is given the last status of each, once it is gone.
  Tenants(const supervise::Context& context, const config::Process& spec, logs::Output& output,
          Buried buried);

  bool empty() const { return tenants_.empty(); }

  /// Whether new ids get a child. At first they do not.
  void admit(bool admitting) { admitting_ = admitting; }

  void stop_all();
  void kill_all(std::string_view reason);
  void signal_all(int number);

 private:
  struct Tenant {
    Tenant(Scheduler& scheduler, std::function<void()> on_change, std::function<void()> on_deadline)
        : look(scheduler, std::move(on_change)), deadline(scheduler, std::move(on_deadline)) {}

    std::unique_ptr<supervise::Managed> child;
    Subscription subscription;
    Timer look;
    Timer deadline;  ///< For its start, or once it is leaving, for its end.
    Instant born{};
    std::optional<Instant> force_at;
    std::uint16_t port = 0;  ///< Once it is ready.
    bool leaving = false;
    bool failed = false;
  };

  struct Failures {
    unsigned count = 0;
    Instant retry_at{};
  };

  std::vector<Inventory::Item> items() const override;
  bool open(const Id& id) override;
  void evict(const std::vector<Id>& ids, Instant force_at) override;

  config::Process spec_for_child() const;
  void look_at(const Id& id);
  void enforce_deadline(const Id& id);
  static void dismiss(Tenant& tenant);
  void bury(const Id& id);
  void count_failure(const Id& id);

  supervise::Context context_;
  const config::Process& spec_;
  logs::Output& output_;
  Buried buried_;
  bool admitting_ = false;
  std::map<Id, Tenant> tenants_;
  std::map<Id, Failures> failures_;
};

}  // namespace pillion::instances
