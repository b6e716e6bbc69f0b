#pragma once

#include <memory>

#include "instances/host.hpp"
#include "supervise/managed.hpp"

namespace pillion::instances {

/// A process and the Host of its ids. The Host refers to the process, so it must be destroyed first,
/// as it is here.
struct Hosted {
  std::unique_ptr<supervise::Managed> process;
  std::unique_ptr<Host> host;  ///< Null for a process without namespaces.
};

/// Makes the right kind of process for any spec. `reconfigure` cannot change the kind: when `instances`
/// changes, or `namespaces` becomes or ceases to be empty, make a new one.
Hosted make_hosted(supervise::Context& context, config::Process spec, logs::Output& output);

}  // namespace pillion::instances
