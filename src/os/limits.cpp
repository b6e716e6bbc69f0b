#include "os/limits.hpp"

#include <algorithm>
#include <array>

namespace pillion::os {
namespace {

struct Resource {
  std::string_view name;
  int number;
};

constexpr std::array<Resource, 13> resources{{
    {"as", RLIMIT_AS},
    {"core", RLIMIT_CORE},
    {"cpu", RLIMIT_CPU},
    {"data", RLIMIT_DATA},
    {"fsize", RLIMIT_FSIZE},
    {"memlock", RLIMIT_MEMLOCK},
    {"msgqueue", RLIMIT_MSGQUEUE},
    {"nice", RLIMIT_NICE},
    {"nofile", RLIMIT_NOFILE},
    {"nproc", RLIMIT_NPROC},
    {"rtprio", RLIMIT_RTPRIO},
    {"sigpending", RLIMIT_SIGPENDING},
    {"stack", RLIMIT_STACK},
}};

}  // namespace

std::optional<int> resource_named(std::string_view name) {
  const auto* found = std::ranges::find(resources, name, &Resource::name);
  return found == resources.end() ? std::nullopt : std::optional(found->number);
}

std::string_view name_of_resource(int resource) {
  return std::ranges::find(resources, resource, &Resource::number)->name;
}

std::string resource_names() {
  std::string all;
  for (const Resource& resource : resources) all.append(all.empty() ? "" : ", ").append(resource.name);
  return all;
}

}  // namespace pillion::os
