#pragma once

#include "pinboard/departure.hpp"
#include "pinboard/drain.hpp"
#include "pinboard/registrar.hpp"
#include "pinboard/remembered_ids.hpp"
#include "pinboard/router.hpp"

namespace pillion::pinboard {

/// Every decision of Pinboard's client for one process, with no socket, clock or randomness of its own: when
/// to call Pinboard, what to send, when to evict and when a drain is over. The methods that Client also has
/// are described there.
class Agent {
 public:
  /// `port_gone` hears of each port behind which a child is ending.
  Agent(Scheduler& scheduler, http::Transport& transport, Identity identity,
        std::function<void(std::uint16_t)> port_gone);

  proxy::Router& router() { return router_; }
  bool owns(std::string_view secret) const { return registrar_.credentials().recognise(secret).has_value(); }

  /// Nothing is registered before this is known. An error is logged, and kept for `health`.
  void advertise(const Result<std::string>& url);

  void attach(supervise::Process& process, instances::Host& host);
  void detach(bool has_ended = false);
  void drain(std::function<void()> done);
  void resume();
  Health health() const;

 private:
  struct RequestedDrain {
    Drain wait;
    std::function<void()> done;
  };

  struct FinishedDrain {
    Instant began;
    Instant ended;
  };

  /// Brings everything in line with the present. Every event leads here, on a later turn of the loop.
  void step();
  void wake_by(std::optional<Instant> when);
  void follow_process(Instant now);
  void follow_exit(Instant now);
  void remember();
  void enforce_deadlines(Instant now);
  void wind_down(Instant now);
  void begin_winding_down(Instant now);
  void finish_requested_drains(Instant now);
  void call_if_due(Instant now);
  void on_answer(const CallResult& answer);
  void evict_all_soon();

  bool attached() const { return ids_ && ids_->has_inventory(); }
  LoadReport load() const;
  bool is_unready_for_long() const;
  std::optional<Instant> draining_known_since(Instant now) const;
  Phase phase() const;

  Scheduler& scheduler_;
  Identity identity_;
  std::function<void(std::uint16_t)> port_gone_;
  Registrar registrar_;
  Lease& lease_;
  Router router_;
  Timer next_turn_;
  Timer alarm_;
  std::optional<Instant> alarm_at_;

  supervise::Process* process_ = nullptr;
  Subscription subscription_;
  std::optional<HeldIds> ids_;
  std::deque<instances::Id> departed_;       ///< While no process is attached.
  std::set<instances::Id> being_reclaimed_;  ///< By the call in flight.
  std::string recalled_session_;
  std::optional<RememberedIds> remembered_;
  std::pair<std::uint64_t, std::optional<SessionId>> remembered_at_;  ///< The ids' changes, and the session.
  std::uint64_t run_ = 0;
  std::uint64_t earlier_evictions_ = 0;

  bool wants_lease_ = false;  ///< The process is ready, or was a moment ago, so a lease is kept for it.
  bool sent_draining_ = false;
  std::optional<Instant> unready_since_;
  std::optional<Instant> go_silent_at_;
  bool has_seen_exit_ = false;
  std::optional<Departure> departure_;
  std::optional<Deadlines> enforced_;

  bool drain_requested_ = false;
  std::vector<RequestedDrain> requested_drains_;
  std::optional<FinishedDrain> last_drain_;
  std::optional<Drain> winding_down_;
  Instant wound_down_by_{};
};

}  // namespace pillion::pinboard
