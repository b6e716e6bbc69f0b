#pragma once

#include "os/loop.hpp"
#include "os/tree.hpp"
#include "supervise/launcher.hpp"

/// The three kinds of probe and hook, for real. None goes through a proxy.
namespace pillion::supervise {

struct CallTerms {
  os::Loop& loop;
  Duration timeout;
  std::function<void(Result<>)> done;
};

std::unique_ptr<Call> call_http(const CallTerms& terms, const std::string& method, const std::string& url,
                                const std::string& ca_file);
std::unique_ptr<Call> call_tcp(const CallTerms& terms, const std::string& address);
std::unique_ptr<Call> call_command(const CallTerms& terms, os::Reaper& reaper, Result<os::SpawnPlan> plan);

}  // namespace pillion::supervise
