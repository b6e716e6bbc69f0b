#pragma once

#include <map>

#include "base/scheduler.hpp"
#include "routing/requests.hpp"
#include "supervise/process.hpp"

namespace pillion::routing {

/// A child, as one proxy sees it. The children of a `per-id` process together are one, with no port.
struct Backend {
  /// How far it has been drained.
  enum class Step {
    serving,
    holding,  ///< It gets no request.
    /// Some of its requests are slow. Until they end, it gets those that no other child can take, for which
    /// a long poll would otherwise mean a long wait.
    serving_on,
    holding_again,
    drained,
  };

  std::uint64_t serial = 0;
  std::uint16_t port = 0;
  bool ready = false;
  unsigned open = 0;  ///< Requests.
  Instant refuses_until{};
  Step step = Step::serving;
  Instant drain_began{};
  Instant step_ends{};
  Instant resumed_at{};       ///< When it began `serving_on`.
  Duration slowest{};         ///< Of the requests that it has finished during the drain.
  Instant forgiven_before{};  ///< Requests that were forwarded earlier have had their time.
};

/// Knows which children of one process take requests, and how many each has. It tells the process when a
/// draining one has none left. WebSockets and event streams are not waited for: they end with the child.
class Balancer {
 public:
  struct Options {
    supervise::Proxy proxy;
    Duration drain_timeout;
    std::function<void(std::uint16_t)> port_gone;  ///< Idle connections to it are to be closed.
  };

  /// `changed` is called, never from inside a call, when a request that found no child may find one.
  Balancer(Scheduler& scheduler, Options options, const Requests& requests, std::function<void()> changed);

  /// Null for none. The process must last until the next call.
  void follow(supervise::Process* process);

  // Each is null if no child can take a request now.
  /// The one with the fewest open requests. Equals take turns.
  const std::shared_ptr<Backend>& pick();
  const std::shared_ptr<Backend>& at(std::uint16_t port) const;

  bool has_any() const;

  /// The request is no longer with the child that it was forwarded to, if any.
  void release(Request& request);

 private:
  using Backends = std::map<std::uint16_t, std::shared_ptr<Backend>>;

  void refresh();
  void see(const supervise::ReplicaStatus& child, bool must_drain, Backends& earlier);
  bool takes_requests(const Backend& backend) const;
  void continue_drains();
  void continue_drain(Backend& backend, Instant now) const;

  Scheduler& scheduler_;
  Options options_;
  const Requests& requests_;
  supervise::Process* process_ = nullptr;
  Subscription subscription_;
  Backends by_port_;
  std::vector<std::shared_ptr<Backend>> in_turn_;
  std::size_t next_ = 0;
  Timer changed_;
  Timer drains_;
};

}  // namespace pillion::routing
