#include "control/surroundings.hpp"

#include "config/paths.hpp"
#include "supervise/child_variables.hpp"

namespace pillion::control {
namespace {

std::vector<std::string> assignments_of(const config::Environment& variables) {
  std::vector<std::string> assignments;
  for (const auto& [name, value] : variables) assignments.push_back(format("{}={}", name, value));
  return assignments;
}

}  // namespace

Surroundings surroundings_of(const config::Config& config, const config::Process& spec, unsigned copy,
                             std::uint16_t port) {
  if (port == 0 && spec.port) port = static_cast<std::uint16_t>(*spec.port + copy - 1);
  return {
      .dir = spec.dir.empty() ? config::absolute_path(".") : spec.dir,
      .user = spec.user,
      .umask = spec.umask.transform([](config::Umask umask) { return umask.bits; }),
      .own = assignments_of(supervise::variables_of(spec, {.port = port, .copy = copy}, std::nullopt, {})),
      .inherited = assignments_of(config.child_environment)};
}

}  // namespace pillion::control
