#pragma once

#include <string>

#include "control/supervisor.hpp"
#include "control/targets.hpp"

/// What a running Pillion says of itself.
namespace pillion::control {

/// Those that wait for a child, behind Pinboard and behind `expose`.
std::uint64_t requests_waiting(const Supervisor& supervisor, const supervise::Process& process);

struct StatusRequest {
  std::optional<Targets> targets{};  ///< Only their processes, and "ok" says whether each `is_well`.
  /// The positions of the processes whose CPU and memory are wanted, which take a while to read.
  std::size_t usage_from = 0;
  std::size_t usage_end = SIZE_MAX;
};

/// The document that `pillion status --json` prints.
std::string status_json(const Supervisor& supervisor, Instant now, const StatusRequest& request = {});

/// The files of variables that these processes have, each with its stamp from when it was read. The client
/// compares those, since looking at a file may block.
std::string env_files_json(const Supervisor& supervisor, const Targets& targets);

/// In Prometheus's text format, version 0.0.4.
std::string metrics(const Supervisor& supervisor);

/// One line: what is running and what is unreachable.
std::string summary(const Supervisor& supervisor);

/// Whether it should get traffic. An error has a line for each reason.
Result<> readiness(const Supervisor& supervisor);

/// One line: what a reload did.
std::string describe(const Reloaded& reloaded);

}  // namespace pillion::control
