#include "supervise/system_launcher.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/overloaded.hpp"
#include "config/parse.hpp"
#include "config/shell.hpp"
#include "os/channel.hpp"
#include "os/lock.hpp"
#include "os/socket.hpp"
#include "supervise/calls.hpp"
#include "supervise/retried_call.hpp"
#include "supervise/system_child.hpp"

namespace pillion::supervise {
namespace {

/// The instance's port, or else the process's own variable.
std::string port_of(const config::Process& spec, const Instance& instance,
                    const config::Environment& inherited) {
  for (const config::Environment* environment : {&spec.env, &inherited}) {
    if (instance.port == 0 && environment->contains("PORT")) return environment->at("PORT");
  }
  return std::to_string(instance.port);
}

}  // namespace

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
  config::Environment own = instance.env;
  if (instance.port != 0) own["PORT"] = std::to_string(instance.port);
  own.insert(spec.env.begin(), spec.env.end());
  if (spec.dir.starts_with('/')) own.emplace("PWD", spec.dir);
  if (!spec.user.empty()) {
    auto user = user_named(spec.user);
    if (!user) return std::unexpected(user.error());
    const std::string name = user->name.empty() ? std::to_string(user->uid) : user->name;
    own.insert({{"HOME", user->home}, {"USER", name}, {"LOGNAME", name}});
    plan.user = std::move(*user);
  }
  own.insert(options_.environment.begin(), options_.environment.end());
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

ChildStreams::Input SystemLauncher::input_for(const config::Process& spec, const logs::Output& output) const {
  using Input = ChildStreams::Input;
  if (!options_.transparent) return spec.type == config::ProcessType::endless ? Input::silent : Input::empty;
  const bool is_intercepted = spec.pty || output.wants(logs::Source::out) ||
                              (output.wants(logs::Source::err) && ::isatty(STDERR_FILENO) == 1);
  const bool is_interactive =
      is_intercepted && options_.raw_console && ::isatty(STDIN_FILENO) == 1 && ::isatty(STDOUT_FILENO) == 1;
  return is_interactive ? Input::interactive : Input::inherited;
}

int SystemLauncher::null_device() {
  if (!null_) null_.reset(::open("/dev/null", O_RDWR | O_CLOEXEC));
  return null_.get();
}

Result<std::unique_ptr<Child>> SystemLauncher::launch(const config::Process& spec, const Instance& instance,
                                                      logs::Output& output, Child::Events events) {
  auto plan = plan_for(spec.command, spec, instance);
  if (!plan) return std::unexpected(plan.error());
  if (options_.transparent) {
    plan->close_from = options_.inherited.first_own_descriptor;
    plan->grouping = shares_terminal_ ? os::Grouping::ours : os::Grouping::group;
    plan->inherits_ignored_sigpipe = true;
    plan->pid_variables = handover_.pid_variables;
    for (const auto& [name, value] : handover_.variables)
      plan->environment.push_back(format("{}={}", name, value));
  } else if (plan->grouping != os::Grouping::member || spec.pty) {
    // With no terminal of its own, it neither gets our Ctrl-C nor is stopped for touching ours.
    plan->grouping = os::Grouping::session;
  }
  return spawn_child({loop_, reaper_, spec, instance.label, output, input_for(spec, output), keyboard_,
                      handover_.notifications},
                     std::move(*plan),
                     {.owns_all_orphans = options_.transparent,
                      .cgroup_parent = cgroup_,
                      .daemon = spec.daemon,
                      .grace = std::min<Duration>(spec.stop_timeout / 2, 20s)},
                     std::move(events));
}

std::unique_ptr<Call> SystemLauncher::call(const config::Action& action, const config::Process& spec,
                                           const Instance& instance, Duration timeout,
                                           std::function<void(Result<>)> done) {
  return std::make_unique<RetriedCall>(CallTerms{loop_, timeout, std::move(done)},
                                       [this, action, &spec, instance](const CallTerms& terms) {
                                         return call_once(action, spec, instance, terms);
                                       });
}

std::unique_ptr<Call> SystemLauncher::call_once(const config::Action& action, const config::Process& spec,
                                                const Instance& instance, const CallTerms& terms) {
  const auto resolved = [&](const std::string& text) {
    return config::with_port(text, port_of(spec, instance, options_.environment));
  };
  const Overloaded begin{
      [&](const config::HttpAction& http) {
        return call_http(terms, http.method, resolved(http.url), options_.ca_file);
      },
      [&](const config::TcpAction& tcp) { return call_tcp(terms, resolved(tcp.address)); },
      [&](const config::Command& command) {
        auto plan = plan_for(command, spec, instance);
        if (plan) plan->stdio.fill(null_device());
        if (plan && !null_) plan = fail_errno("/dev/null");
        return call_command(terms, reaper_, std::move(plan));
      },
  };
  return std::visit(begin, action);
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
