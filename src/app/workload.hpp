#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "supervise/process.hpp"

namespace pillion::app {

/// The processes of one Pillion: its own children, or those of the shims that are linked to it.
/// It introduces each to Core and to Pinboard.
class Workload {
 public:
  virtual ~Workload() = default;

  virtual void begin() = 0;

  virtual std::vector<supervise::Process*> processes() const = 0;
  virtual supervise::Process* find(std::string_view name) const = 0;

  // The steps of a shutdown.

  /// From now on nothing starts or restarts.
  virtual void freeze() = 0;
  /// `done` is called once nothing is left to wait for, perhaps before this returns.
  virtual void stop_all(std::function<void()> done) = 0;
  /// Cuts `stop_all` short.
  virtual void kill_all(std::string_view reason) = 0;

  /// A process changed, came or went.
  Observers changed;
};

}  // namespace pillion::app
