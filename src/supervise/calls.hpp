#pragma once

#include "os/tree.hpp"
#include "supervise/timed_call.hpp"

/// The kinds of probe and hook. They run on the loop, and none goes through a proxy.
namespace pillion::supervise {

std::unique_ptr<Call> call_http(const CallTerms& terms, const std::string& method, const std::string& url,
                                const std::string& ca_file);
std::unique_ptr<Call> call_tcp(const CallTerms& terms, const std::string& address);
std::unique_ptr<Call> call_command(const CallTerms& terms, os::Reaper& reaper, Result<os::SpawnPlan> plan);

}  // namespace pillion::supervise
