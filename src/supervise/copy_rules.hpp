#pragma once

#include "supervise/reconcile.hpp"

/// The part of `reconcile` for a process that is not `per-id`: how many copies there are, and how a restart
/// goes through them. It is pure too.
namespace pillion::supervise {

/// For a run that is being served.
Plan tend_copies(const Situation& is);

/// Whether each copy has ended for good, or is about to.
bool are_all_copies_ending(const Situation& is);

/// The one by which the end of a run is judged, or null if none is wanted.
const ReplicaState* worst_copy(const Situation& is);

}  // namespace pillion::supervise
