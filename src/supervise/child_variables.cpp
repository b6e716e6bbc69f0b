#include "supervise/child_variables.hpp"

namespace pillion::supervise {

config::Environment variables_of(const config::Process& spec, const Instance& instance,
                                 const std::optional<os::User>& user, const config::Environment& inherited) {
  config::Environment own = instance.env;
  if (instance.port != 0) own["PORT"] = std::to_string(instance.port);
  if (instance.copy != 0) own["PILLION_REPLICA"] = std::to_string(instance.copy);
  if (instance.copy != 0 && spec.from_procfile) own["PS"] = format("{}.{}", spec.name, instance.copy);
  own.insert(spec.env.begin(), spec.env.end());
  if (spec.dir.starts_with('/')) own.emplace("PWD", spec.dir);
  if (user) {
    const std::string name = user->name.empty() ? std::to_string(user->uid) : user->name;
    own.insert({{"HOME", user->home}, {"USER", name}, {"LOGNAME", name}});
  }
  own.insert(inherited.begin(), inherited.end());
  return own;
}

}  // namespace pillion::supervise
