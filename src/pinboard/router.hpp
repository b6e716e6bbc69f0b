#pragma once

#include <set>
#include "pinboard/assumptions.hpp"
#include "pinboard/credentials.hpp"
#include "pinboard/held_ids.hpp"
#include "pinboard/lease.hpp"
#include "routing/router.hpp"

namespace pillion::pinboard {

/// Decides what becomes of each of Pinboard's requests for one process: Pillion's own answer, a child's, or a
/// wait for its id's child or for a registration's reply.
class Router final : public routing::Router {
 public:
  Router(Scheduler& scheduler, const config::Pinboard& settings, const Lease& lease, Credentials& credentials,
         std::function<void(std::uint16_t)> port_gone);

  /// Both null while no process is attached. Call `reconsider` when the lease or the ids have changed.
  void serve(supervise::Process* process, HeldIds* ids);

  /// While closed, requests that arrive get 503; those that came before go on.
  void close();
  void reopen() { closed_from_.reset(); }

  void cut_evicted();

  /// When the latest request for an id arrived. Pinboard's own probes do not count.
  Instant last_arrival() const { return last_arrival_; }

  /// If set, it hears of each request's end.
  std::function<void()> request_ended;

  /// These have just moved to the present session, so requests that were sent under the last are still good.
  void expect_reclaimed(std::set<instances::Id> ids);

 private:
  using Request = routing::Request;

  void route(Request& request) override;
  void on_end(Request& request) override;
  void answer_callback(Request& request);
  void route_to_any(Request& request);
  void route_to_id(Request& request, Attempt session);
  /// Null if the request has been dealt with.
  std::shared_ptr<HeldId> open_id(Request& request, Attempt session);
  /// The id that the request is counted for, or null.
  std::shared_ptr<HeldId>& id_of(const Request& request);
  void bind(const Request& request, const std::shared_ptr<HeldId>& held);
  std::size_t strip() const { return process_->spec().strip_prefix ? path_.prefix_size() : 0; }

  bool require_secret_;
  const Lease& lease_;
  Credentials& credentials_;
  HeldIds* ids_ = nullptr;
  std::vector<std::shared_ptr<HeldId>> ids_by_slot_;
  std::optional<routing::Ticket> closed_from_;
  ForwardedPath path_;
  Instant last_arrival_{};
  std::set<instances::Id> reclaimed_;
  Timer forget_reclaimed_{scheduler_, [this] { reclaimed_.clear(); }};
};

}  // namespace pillion::pinboard
