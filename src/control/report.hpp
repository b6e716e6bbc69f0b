#pragma once

#include <string>

#include "control/supervisor.hpp"

/// What a running Pillion says of itself.
namespace pillion::control {

/// Those that wait for a child, behind Pinboard and behind `expose`.
std::uint64_t requests_waiting(const Supervisor& supervisor, const supervise::Process& process);

/// The document that `pillion status --json` prints.
std::string status_json(const Supervisor& supervisor, Instant now);

/// In Prometheus's text format, version 0.0.4.
std::string metrics(const Supervisor& supervisor);

/// One line: what is running and what is unreachable.
std::string summary(const Supervisor& supervisor);

/// Whether it should get traffic. An error has a line for each reason.
Result<> readiness(const Supervisor& supervisor);

/// One line: what a reload did.
std::string describe(const Reloaded& reloaded);

}  // namespace pillion::control
