#pragma once

#include <ranges>

#include "simulation/core/watch.hpp"
#include "support/core/fake_network.hpp"

namespace pillion::test {

/// Holds Pillion to its promises. It asks the model of Core and the fake children, and listens on the wire;
/// it never asks Pillion. This class has the wire, and a Watch has each process.
class Referee {
 public:
  Referee(Scheduler& clock, const Setup& setup, FakeNetwork& network);

  Watch& of(const std::string& name);
  auto watches() { return std::views::values(watches_); }

  /// A transport for the client, on which the referee listens.
  std::unique_ptr<http::Transport> connect();
  void client_began() { ++clients_; }
  void core_lost_history();
  void disturb();

  /// Gives the first promise that does not hold yet, of those that must once nothing is amiss.
  std::string audit(bool counts_waivers = false);

  Verdict verdict;

 private:
  class Tap;

  void sending(const http::Request& request);
  void handled(const http::Request& request);
  void ended(const http::Request& request, const http::Outcome& outcome);
  const sandbox::CoreProcess* target_of(const http::Request& request) const;

  Scheduler& clock_;
  const Setup& setup_;
  FakeNetwork& network_;
  std::map<std::string, Watch> watches_;
  unsigned clients_ = 0;

  sandbox::Beat beat_;                         ///< The one in flight.
  std::map<std::string, Watch::Reply> reply_;  ///< To that one.
  std::vector<std::string> listeners_;         ///< The processes of which the client wants to hear.
  std::string asked_for_;                      ///< The process for which a runId is being requested.
};

}  // namespace pillion::test
