#pragma once

#include "routing/balancer.hpp"

namespace pillion::routing {

/// Gets each request for one process to a child of it, and has it wait while none can take it. It sends a
/// request to any child; a subclass may be choosier. Call from the loop's thread.
class Router : public proxy::Router {
 public:
  /// Less than the 30 s after which Pinboard and many clients give up.
  static constexpr Duration longest_wait = 25s;
  static constexpr std::size_t most_waiting = 4096;
  static constexpr std::size_t most_waiting_bytes = std::size_t{32} << 20U;

  Router(Scheduler& scheduler, Balancer::Options options);

  /// The process must last until the next call. With null, every request is ended, but one that waits only
  /// if no other process has come by the next `reconsider`.
  void follow(supervise::Process* process);

  void begin(proxy::Exchange& exchange) final;
  void end(proxy::Exchange& exchange) final;
  bool take_back(proxy::Exchange& exchange) final;

  /// Looks again at the waiting requests. It does so by itself when the process changes.
  void reconsider();

  const Requests& requests() const { return requests_; }
  std::size_t waiting() const { return waiting_count_; }

 protected:
  /// Makes one of the calls below. It is called again for a request that waits.
  virtual void route(Request& request) { forward_to_any(request, 0); }
  virtual void on_end(Request& /*request*/) {}

  static void answer(Request& request, const http::LocalReply& reply);
  static void refuse(Request& request, int status, std::string_view why);
  void forward(Request& request, const std::shared_ptr<Backend>& backend, std::uint16_t port,
               std::size_t strip);
  void forward_to_any(Request& request, std::size_t strip);
  void wait(Request& request);
  /// Refuses it instead if no child is to be expected.
  void wait_for_child(Request& request);
  /// For a try that failed although all seemed well. Gives the time of the next.
  Instant pause(Request& request);

  Scheduler& scheduler_;
  supervise::Process* process_ = nullptr;
  Requests requests_;
  Balancer balancer_;

 private:
  struct Waiting {
    std::size_t slot;
    Ticket ticket;
  };

  void stop_waiting(Request& request);
  void reconsider_by(Instant when);

  std::vector<Waiting> waiting_;  ///< Some may have ended.
  std::size_t waiting_count_ = 0;
  std::size_t waiting_bytes_ = 0;
  Instant paused_until_{};
  Instant reconsider_at_{};
  Timer reconsider_;
};

}  // namespace pillion::routing
