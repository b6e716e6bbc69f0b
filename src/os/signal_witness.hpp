#pragma once

#include "base/fd.hpp"
#include "os/signals.hpp"

namespace pillion::os {

/// Tells whether systemd sent a signal to Pillion alone or to every process of the unit, as it does by
/// default. A command that has had it must not get it again from Pillion: many take a second TERM as an order
/// to quit at once. Nothing in the signal says which it was, so a small idle process listens too.
class SignalWitness {
 public:
  /// Forks that process. Call with all signals blocked, before any thread starts.
  SignalWitness();

  /// Whether the witness got this signal too. For one from systemd, it may wait 50 ms to be sure.
  bool also_got(ReceivedSignal signal) const;

 private:
  Fd reports_;
};

}  // namespace pillion::os
