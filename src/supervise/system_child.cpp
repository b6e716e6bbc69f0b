#include "supervise/system_child.hpp"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "os/channel.hpp"
#include "os/notify.hpp"
#include "os/proc.hpp"
#include "os/signals.hpp"

namespace pillion::supervise {
namespace {

class SystemChild final : public Child {
 public:
  explicit SystemChild(const config::Command& command)
      : shell_(command.through_shell ? command.argv : std::vector<std::string>()) {}

  Result<> spawn(const Surroundings& around, os::SpawnPlan plan, const os::Tree::Options& options,
                 Events events) {
    std::vector<std::pair<logs::Source, os::Channel>> channels;
    for (const auto source : {logs::Source::out, logs::Source::err}) {
      if (!around.output.wants(source) && !around.spec.pty) continue;
      auto channel = open_channel(source, around.spec.pty, plan);
      if (!channel) return fail("{}", channel.error().message);
      channels.emplace_back(source, std::move(*channel));
    }
    if (!channels.empty() && !around.spec.pty) unbuffer_python(plan);
    if (around.spec.ready && !around.spec.ready->action) {
      const uid_t uid = plan.user ? plan.user->uid : ::geteuid();
      auto listener = os::NotifyListener::open(around.loop, uid, std::move(events.notified));
      if (!listener) return fail("{}", listener.error().message);
      notify_ = std::move(*listener);
      plan.environment.push_back("NOTIFY_SOCKET=" + notify_->address());
    }

    auto tree = os::Tree::spawn(around.reaper, std::move(plan), options,
                                {.exited = std::move(events.exited),
                                 .gone =
                                     [this, gone = std::move(events.gone)] {
                                       taps_.clear();
                                       gone();
                                     },
                                 .stopped = [this](int number) { follow_stop(number); }});
    if (!tree) return std::unexpected(tree.error());
    tree_ = std::move(*tree);
    for (auto& [source, channel] : channels) {
      taps_.push_back(around.output.tap(std::move(channel.ours), source, around.label));
    }
    return {};
  }

  os::Pid pid() const override { return tree_->leader(); }

  void signal(int number) override {
    if (number == SIGWINCH) {
      for (const Fd& terminal : terminals_) os::fit_terminal(terminal.get());
    }
    // A shell that sets no trap would only die of it: the signal is meant for what the shell runs.
    const bool is_bare_shell =
        !shell_.empty() && !shell_.back().contains("trap") && os::command_line_of(pid()) == shell_;
    const std::vector<os::Pid> programs = is_bare_shell ? os::children_of(pid()) : std::vector<os::Pid>();
    for (const os::Pid program : programs) ::kill(std::to_underlying(program), number);
    if (programs.empty()) tree_->signal_leader(number);
  }

  // A shell passes no signal on, and this one is of Pillion's making.
  void terminate(int number) override { tree_->terminate(number, !shell_.empty()); }

  void kill() override { tree_->kill(); }

 private:
  Result<os::Channel> open_channel(logs::Source source, bool terminal, os::SpawnPlan& plan) {
    auto channel = terminal ? os::open_terminal() : os::open_pipe();
    if (!channel) return channel;
    const int theirs = channel->theirs.get();
    plan.stdio[source == logs::Source::out ? STDOUT_FILENO : STDERR_FILENO] = theirs;
    // Opening /dev/stderr opens the pipe anew, which only its owner may.
    if (plan.user) std::ignore = ::fchown(theirs, plan.user->uid, plan.user->gid) == 0;
    if (!terminal) return channel;

    if (source == logs::Source::out && plan.grouping == os::Grouping::session)
      plan.stdio[STDIN_FILENO] = theirs;
    terminals_.emplace_back(::fcntl(theirs, F_DUPFD_CLOEXEC, 0));
    return channel;
  }

  static void unbuffer_python(os::SpawnPlan& plan) {
    const auto is_set = [](const std::string& entry) { return entry.starts_with("PYTHONUNBUFFERED="); };
    if (std::ranges::none_of(plan.environment, is_set)) plan.environment.emplace_back("PYTHONUNBUFFERED=1");
  }

  /// The shell watches Pillion, not the child, so a job is stopped only once Pillion is.
  void follow_stop(int number) const {
    if (os::is_job_control(number) && tree_->shares_our_group()) os::suffer_signal(number);
  }

  std::vector<std::string> shell_;  ///< The command line, if Pillion gave the command to a shell.
  std::vector<Fd> terminals_;
  std::unique_ptr<os::NotifyListener> notify_;
  std::vector<std::unique_ptr<logs::Tap>> taps_;
  std::unique_ptr<os::Tree> tree_;
};

}  // namespace

Result<std::unique_ptr<Child>> spawn_child(const Surroundings& around, os::SpawnPlan plan,
                                           const os::Tree::Options& options, Child::Events events) {
  auto child = std::make_unique<SystemChild>(around.spec.command);
  const auto spawned = child->spawn(around, std::move(plan), options, std::move(events));
  if (!spawned) return std::unexpected(spawned.error());
  return child;
}

}  // namespace pillion::supervise
