#pragma once

#include <sys/resource.h>

#include <optional>
#include <string>

namespace pillion::os {

/// One of those that `ulimit` sets.
struct Limit {
  int resource = 0;
  rlim_t soft = 0;
  rlim_t hard = 0;

  bool operator==(const Limit&) const = default;
};

/// "nofile" for RLIMIT_NOFILE, and so on. RLIMIT_LOCKS, which bounds nothing, is the Reaper's.
std::optional<int> resource_named(std::string_view name);
std::string_view name_of_resource(int resource);
std::string resource_names();

}  // namespace pillion::os
