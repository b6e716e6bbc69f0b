#pragma once

#include <deque>
#include <map>

#include "base/scheduler.hpp"
#include "config/config.hpp"
#include "instances/host.hpp"
#include "pinboard/requests.hpp"

namespace pillion::pinboard {

/// The ids of one attached process: a mirror of its Host, so that a request for a known id asks nobody.
/// It is the only one to give the Host orders. Evicting an id cuts its requests first.
class HeldIds {
 public:
  struct Events {
    std::function<void()> changed;
    std::function<void(std::uint16_t)> port_gone;
  };

  /// `spec` and `host` outlive it.
  HeldIds(Scheduler& scheduler, const config::Process& spec, std::size_t capacity, instances::Host& host,
          Requests& requests, Events events);
  ~HeldIds();

  /// Whether the Host has said what it holds. Until then no other call may be made.
  bool has_inventory() const { return previous_session_.has_value(); }
  /// The session that the last Fence named before this was attached. Empty for none.
  const std::string& previous_session() const { return *previous_session_; }

  std::shared_ptr<HeldId> find(std::string_view id) const;
  /// Begins to hold an id that `find` does not know. All ids that do not fit in a register call share one
  /// entry.
  std::shared_ptr<HeldId> open(const instances::Id& id);

  void evict_duplicates(const std::vector<instances::Id>& ids, Instant force_at);
  void evict_all(Instant force_at);
  void fence(instances::Fence fence) { host_.order(std::move(fence)); }

  /// The ids to reclaim. `with_departed` adds the latest that have gone: Pinboard still sends their
  /// requests to the previous session for as long as that lives.
  std::vector<instances::Id> to_reclaim(bool with_departed) const;

  /// The latest ids that are surely dead. The next process's HeldIds takes them over through `set_departed`.
  std::deque<instances::Id> departed() const;
  void set_departed(std::deque<instances::Id> departed);

  std::size_t size() const { return held_.size(); }
  std::size_t capacity() const { return capacity_; }
  /// The capacity is a hard limit only when each id has a child of its own.
  bool full() const { return spec_.instances == config::Instances::per_id && size() >= capacity_; }
  /// Whether the child holds ids that no register call could list.
  bool overflowed() const { return !stateless() && held_.contains(instances::Id::unlisted()); }
  /// From `evict_all` until the last id is gone.
  bool clearing() const { return clearing_; }
  bool stateless() const { return spec_.instances == config::Instances::stateless; }
  std::uint64_t evictions() const { return evictions_; }

 private:
  void on_report(const instances::Inventory& inventory);
  void on_report(const instances::Opened& opened);
  void on_report(const instances::Gone& gone);
  std::shared_ptr<HeldId> add(const instances::Id& id);
  void remove(const instances::Id& id);
  void evict(const std::vector<instances::Id>& ids, Instant force_at);
  void evict_idle();

  Scheduler& scheduler_;
  const config::Process& spec_;
  std::size_t capacity_;
  instances::Host& host_;
  Requests& requests_;
  Events events_;
  std::optional<std::string> previous_session_;
  std::map<instances::Id, std::shared_ptr<HeldId>, std::less<>> held_;
  std::size_t bytes_ = 0;
  std::deque<instances::Id> departed_;
  bool clearing_ = false;
  std::uint64_t evictions_ = 0;
  Timer idle_;
};

}  // namespace pillion::pinboard
