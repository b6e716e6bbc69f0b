#pragma once

#include "supervise/timed_call.hpp"

/// The probes and hooks that go over the network. They run on the loop, and none goes through a proxy.
namespace pillion::supervise {

std::unique_ptr<Call> call_http(const CallTerms& terms, const std::string& method, const std::string& url,
                                const std::string& ca_file);
std::unique_ptr<Call> call_tcp(const CallTerms& terms, const std::string& address);

}  // namespace pillion::supervise
