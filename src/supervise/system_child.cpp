#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "config/shell.hpp"
#include "os/port_check.hpp"
#include "os/proc.hpp"
#include "os/shells.hpp"
#include "os/signals.hpp"
#include "supervise/child_streams.hpp"
#include "supervise/system_launcher.hpp"

namespace pillion::supervise {

class SystemLauncher::SystemChild final : public Child {
 public:
  SystemChild(SystemLauncher& launcher, bool is_wrapped)
      : launcher_(launcher), is_wrapped_(is_wrapped), suspend_(launcher.loop_, [this] { suspend(); }) {}

  /// Adds the standard streams and a notification socket to the plan, and spawns it.
  Result<> spawn(const config::Process& spec, std::string_view label, logs::Output& output,
                 os::SpawnPlan plan, Events events) {
    const ChildStreams::Input input = input_for(spec, output);
    if (spec.command.through_shell) shell_ = plan.argv;
    auto opened = streams_.open(input, spec, output, plan);
    if (opened) opened = listen_for_notifications(spec, plan, events.notified);
    if (!opened) return os::not_the_programs_fault(opened.error());

    const os::Tree::Options options{.owns_all_orphans = is_wrapped_ && label.empty(),
                                    .cgroup_parent = launcher_.cgroup_,
                                    .daemon = spec.daemon || spec.keep_leftovers,
                                    .stops_as_group = spec.stop_as_group,
                                    .grace = std::min<Duration>(spec.stop_timeout / 2, 20s)};
    auto tree = os::Tree::spawn(launcher_.reaper_, std::move(plan), options,
                                {.exited =
                                     [this, exited = std::move(events.exited)](os::ExitStatus exit) {
                                       if (notify_) notify_->receive_waiting();
                                       exited(exit);
                                     },
                                 .gone =
                                     [this, gone = std::move(events.gone)] {
                                       streams_.close();
                                       release_keyboard();
                                       gone();
                                     },
                                 .stopped = [this](int number) { follow_stop(number); },
                                 .replaced =
                                     [this, replaced = std::move(events.replaced)] {
                                       release_keyboard();  // A daemon has left the terminal.
                                       replaced();
                                     },
                                 .loaded = std::move(events.loaded)});
    if (!tree) return std::unexpected(tree.error());
    tree_ = std::move(*tree);
    if (input == ChildStreams::Input::interactive) {
      has_keyboard_ = true;
      launcher_.keyboard_ = std::make_unique<os::Keyboard>(launcher_.loop_, streams_.keys());
      launcher_.keyboard_->take();
      session_leader_ = tree_->leader();
    }
    streams_.connect(spec, output, label);
    return {};
  }

  os::Pid pid() const override {
    if (tree_->leader() != session_leader_) return tree_->leader();
    const std::vector<os::Pid> programs = os::children_of(session_leader_);
    return programs.empty() ? session_leader_ : programs.back();
  }

  bool is_loading() const override { return tree_->is_loading(); }

  Result<> check_port(const HostPort& where) override {
    return port_check_.check(where, [this] { return tree_->members(); });
  }

  std::vector<os::Pid> members() override { return tree_->recent_members(); }

  void relabel(std::string_view label) override {
    streams_.relabel(label);
    if (!label.empty()) tree_->share_orphans();
  }

  void signal(int number) override {
    if (!tree_->leader_lives() || is_loading()) return;
    if (number == SIGWINCH) streams_.resize();
    if (number == SIGCONT && has_keyboard_) launcher_.keyboard_->take();
    // A session leader continues the whole job.
    const os::Pid top = number == SIGCONT ? tree_->leader() : pid();
    for (const os::Pid program : shell_.empty() ? std::vector{top} : os::recipients_of(top, number))
      ::kill(std::to_underlying(program), number);
  }

  void terminate(int number) override {
    const bool is_our_shell = !shell_.empty() && tree_->leader_lives() && !is_loading() &&
                              os::command_line_of(pid()) == shell_ &&
                              !config::stops_its_own_programs(shell_.back());
    tree_->terminate(number, is_our_shell ? os::Tree::Leader::our_shell : os::Tree::Leader::program);
  }

  void kill() override { tree_->kill(); }

 private:
  ChildStreams::Input input_for(const config::Process& spec, const logs::Output& output) const {
    using Input = ChildStreams::Input;
    if (!is_wrapped_) return spec.type == config::ProcessType::endless ? Input::silent : Input::empty;
    const bool is_intercepted = spec.pty || output.wants(logs::Source::out) ||
                                (output.wants(logs::Source::err) && ::isatty(STDERR_FILENO) == 1);
    const bool is_interactive = is_intercepted && launcher_.options_.raw_console &&
                                ::isatty(STDIN_FILENO) == 1 && ::isatty(STDOUT_FILENO) == 1;
    return is_interactive ? Input::interactive : Input::inherited;
  }

  Result<> listen_for_notifications(const config::Process& spec, os::SpawnPlan& plan,
                                    const std::function<void()>& on_ready) {
    const bool is_probe = spec.ready && !spec.ready->action;
    const auto& relay = launcher_.handover_.notifications;
    if (!is_probe && (!relay || !is_wrapped_)) return {};
    const auto probe = [on_ready](const os::Notification& notification) {
      if (std::ranges::count(split(notification.text, '\n'), "READY=1") > 0) on_ready();
    };
    auto listener = os::NotifyListener::open(launcher_.loop_, plan.user ? plan.user->uid : ::geteuid(),
                                             is_probe ? probe : relay);
    if (!listener) return std::unexpected(listener.error());
    notify_ = std::move(*listener);
    plan.environment.push_back("NOTIFY_SOCKET=" + notify_->address());
    return {};
  }

  /// The shell watches Pillion, not the child, so a job is stopped only once Pillion is.
  void follow_stop(int number) {
    if (os::is_job_control(number) && tree_->shares_our_group()) os::raise_with_default_action(number);
    if (has_keyboard_) suspend_.after(50ms);  // For what it wrote on its way out to reach the screen.
  }

  void suspend() {
    if (!has_keyboard_) return;
    launcher_.keyboard_->give_back();
    ::kill(0, SIGTSTP);
    os::raise_with_default_action(SIGTSTP);
    // Pillion has been continued, or had no shell above it and was never stopped.
    signal(SIGCONT);
  }

  void release_keyboard() {
    if (std::exchange(has_keyboard_, false)) launcher_.release_terminal();
  }

  SystemLauncher& launcher_;
  bool is_wrapped_;  ///< See `Options::transparent`.
  Timer suspend_;
  std::vector<std::string> shell_;  ///< The command line, if Pillion gave the command to a shell.
  ChildStreams streams_;
  bool has_keyboard_ = false;
  os::Pid session_leader_{};  ///< Only if it is interactive.
  std::unique_ptr<os::NotifyListener> notify_;
  os::PortCheck port_check_;
  std::unique_ptr<os::Tree> tree_;
};

Result<std::unique_ptr<Child>> SystemLauncher::launch(const config::Process& spec, const Instance& instance,
                                                      logs::Output& output, Child::Events events) {
  auto plan = plan_for(spec.command, spec, instance);
  if (!plan) return std::unexpected(plan.error());
  plan->limits = spec.limits;
  plan->nice = spec.nice;
  if (spec.umask) plan->umask = spec.umask->bits;
  const bool is_wrapped = options_.transparent && instance.copy == 1;
  if (is_wrapped) {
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
  auto child = std::make_unique<SystemChild>(*this, is_wrapped);
  const auto spawned = child->spawn(spec, instance.label, output, std::move(*plan), std::move(events));
  if (!spawned) return std::unexpected(spawned.error());
  return child;
}

}  // namespace pillion::supervise
