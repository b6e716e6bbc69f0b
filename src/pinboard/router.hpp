#pragma once

#include "pinboard/assumptions.hpp"
#include "pinboard/credentials.hpp"
#include "pinboard/held_ids.hpp"
#include "pinboard/lease.hpp"
#include "supervise/process.hpp"

namespace pillion::pinboard {

/// Decides what becomes of each request at the advertised port: Pillion's own answer, the child's, or a
/// wait for its id's child or for a registration's reply.
class Router final : public proxy::Router {
 public:
  static constexpr Duration longest_wait = 40s;

  Router(Scheduler& scheduler, bool require_secret, const Lease& lease, Credentials& credentials,
         Requests& requests);

  void begin(proxy::Exchange& exchange) override;
  void end(proxy::Exchange& exchange) override;

  /// Both null while no process is attached.
  void serve(const supervise::Process* process, HeldIds* ids);

  /// While closed, requests that arrive get 503; those that came before go on.
  void close();
  void reopen() { closed_from_.reset(); }

  /// Looks again at the waiting requests. Call it when the lease, the ids or the process changed.
  void reconsider();

  /// If set, it hears of each request's end.
  std::function<void()> on_end;

 private:
  struct Waiting {
    std::size_t slot;
    Ticket ticket;
  };

  void route(Request& request);
  void route_to_id(Request& request, Attempt session);
  void answer_callback(Request& request);
  std::string_view why_unavailable(const Request& request) const;
  void wait(Request& request);

  Scheduler& scheduler_;
  bool require_secret_;
  const Lease& lease_;
  Credentials& credentials_;
  Requests& requests_;
  const supervise::Process* process_ = nullptr;
  HeldIds* ids_ = nullptr;
  std::optional<Ticket> closed_from_;
  ForwardedPath path_;
  std::vector<Waiting> waiting_;
  Timer wait_limit_;
};

}  // namespace pillion::pinboard
