#include "supervise/system_launcher.hpp"

#include "config/shell.hpp"
#include "os/channel.hpp"
#include "os/lock.hpp"
#include "os/socket.hpp"
#include "supervise/child_variables.hpp"

namespace pillion::supervise {

SystemLauncher::SystemLauncher(os::Loop& loop, os::Reaper& reaper, Options options)
    : loop_(loop),
      reaper_(reaper),
      options_(std::move(options)),
      shares_terminal_(options_.transparent && os::has_controlling_terminal()),
      cgroup_(options_.transparent ? "" : os::delegated_cgroup().value_or("")) {}

Result<os::SpawnPlan> SystemLauncher::plan_for(const config::Command& command, const config::Process& spec,
                                               const Instance& instance) {
  os::SpawnPlan plan{.argv = command.argv,
                     .dir = spec.dir,
                     .close_from = 3,
                     .descriptor_limit = options_.inherited.descriptor_limit};
  if (!spec.user.empty()) {
    auto user = user_named(spec.user);
    if (!user) return std::unexpected(user.error());
    plan.user = std::move(*user);
  }
  config::Environment own = variables_of(spec, instance, plan.user, options_.environment);
  if (command.through_shell) {
    std::string& script = plan.argv.back();
    script = config::with_exec(script, own);
    if (script != command.argv.back()) plan.grouping = os::Grouping::member;
    script = config::carrying_variables(script, spec.env, own);
  }
  for (const auto& [name, value] : own) plan.environment.push_back(format("{}={}", name, value));
  return plan;
}

Result<os::User> SystemLauncher::user_named(const std::string& name) {
  // The name may be a directory server's to answer.
  const auto user = users_.try_emplace(name, [name] { return os::find_user(name); }).first->second.get();
  return user.value_or(
      std::unexpected(Error{format("the user {} has not been looked up yet", name), EAGAIN}));
}

bool SystemLauncher::has_room_for_a_program() {
  constexpr int tasks_of_node = 8;
  return os::has_room_for_processes(tasks_of_node);
}

Result<FreePort> SystemLauncher::free_port() {
  // Until the child has bound its port, the kernel may offer the same one again, to any Pillion.
  constexpr int attempts = 64;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const auto listener = os::listen_tcp({});
    if (!listener && listener.error().code == EADDRINUSE) break;
    const auto address = listener ? os::local_address(listener->get()) : std::unexpected(listener.error());
    if (!address) return os::not_the_programs_fault(address.error());
    const std::uint16_t port = address->numeric().port;
    auto lock = os::lock_name(format("port {}", port));
    if (lock) return FreePort{port, std::move(*lock)};
    if (lock.error().code != EWOULDBLOCK) return os::not_the_programs_fault(lock.error());
  }
  return std::unexpected(Error{"no port is free", EAGAIN});
}

}  // namespace pillion::supervise
