#pragma once

#include <deque>
#include <map>

#include "base/scheduler.hpp"
#include "instances/host.hpp"
#include "supervise/process.hpp"

namespace pillion::pinboard {

/// An id from when this worker opens it until it is gone. If it comes back, it gets a new HeldId.
/// A request may keep one after it is gone.
struct HeldId {
  std::uint16_t port = 0;  ///< 0 until the Host has opened it.
  bool was_opened = false;
  std::uint64_t child = 0;          ///< `Status::child` when it was asked for.
  std::optional<Instant> force_at;  ///< Set once it is being evicted.
  bool gone = false;
  bool duplicate = false;  ///< Pinboard says that the id is not placed here.
  unsigned requests = 0;
  Instant forwarded_at{};
  Instant idle_since{};
};

/// The ids of one attached process: a mirror of its Host, so that a request for a known id asks nobody.
/// It is the only one to give the Host orders. Evicting an id cuts its requests first.
class HeldIds {
 public:
  struct Events {
    std::function<void()> changed;
    std::function<void(std::uint16_t)> port_gone;
    std::function<void()> cut_evicted;  ///< The requests for every id that has a `force_at`.
  };

  /// `process` and `host` outlive it.
  HeldIds(Scheduler& scheduler, const supervise::Process& process, std::size_t capacity,
          instances::Host& host, Events events);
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

  /// Those that Pinboard may have placed here, gone or not, and as many as a register call takes. Oldest
  /// first.
  std::vector<instances::Id> placed() const;
  /// Counts the changes to that list.
  std::uint64_t changes() const { return changes_; }

  /// The latest ids that are surely dead. The next process's HeldIds takes them over through `set_departed`.
  std::deque<instances::Id> departed(bool all_are_dead) const;
  void set_departed(std::deque<instances::Id> departed);

  std::size_t size() const { return held_.size(); }
  std::size_t capacity() const { return capacity_; }
  /// The capacity is a hard limit only when each id has a child of its own.
  bool full() const { return instances_ == config::Instances::per_id && size() >= capacity_; }
  /// Whether the child holds ids that no register call could list.
  bool overflowed() const { return !stateless() && held_.contains(instances::Id::unlisted()); }
  /// From `evict_all` until the last id is gone.
  bool clearing() const { return clearing_; }
  bool stateless() const { return instances_ == config::Instances::stateless; }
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
  const supervise::Process& process_;
  config::Instances instances_;
  std::size_t capacity_;
  instances::Host& host_;
  Events events_;
  std::optional<std::string> previous_session_;
  std::map<instances::Id, std::shared_ptr<HeldId>, std::less<>> held_;
  std::size_t bytes_ = 0;
  std::deque<instances::Id> departed_;
  std::size_t most_remembered_ = 0;  ///< Held and departed together.
  std::uint64_t changes_ = 0;
  bool clearing_ = false;
  std::uint64_t evictions_ = 0;
  Timer idle_;
};

}  // namespace pillion::pinboard
