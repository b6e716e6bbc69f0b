#include "supervise/system_child.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "config/shell.hpp"
#include "os/port_check.hpp"
#include "os/proc.hpp"
#include "os/shells.hpp"
#include "os/signals.hpp"

namespace pillion::supervise {
namespace {

class SystemChild final : public Child {
 public:
  explicit SystemChild(Scheduler& scheduler) : suspend_(scheduler, [this] { suspend(); }) {}

  Result<> spawn(const Surroundings& around, os::SpawnPlan plan, const os::Tree::Options& options,
                 Events events) {
    if (around.spec.command.through_shell) shell_ = plan.argv;
    auto opened = streams_.open(around.input, around.spec.pty, around.output, plan);
    if (opened) opened = listen_for_notifications(around, plan, events.notified);
    if (!opened) return os::not_the_programs_fault(opened.error());

    auto tree = os::Tree::spawn(around.reaper, std::move(plan), options,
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
    if (around.input == ChildStreams::Input::interactive) {
      keyboard_ = &around.keyboard;
      *keyboard_ = std::make_unique<os::Keyboard>(around.loop, streams_.keys());
      (*keyboard_)->take();
      session_leader_ = tree_->leader();
    }
    streams_.connect(around.output, around.label);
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

  void signal(int number) override {
    if (!tree_->leader_lives() || is_loading()) return;
    if (number == SIGWINCH) streams_.resize();
    if (number == SIGCONT && keyboard_) (*keyboard_)->take();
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
  Result<> listen_for_notifications(const Surroundings& around, os::SpawnPlan& plan,
                                    const std::function<void()>& on_ready) {
    const bool is_probe = around.spec.ready && !around.spec.ready->action;
    if (!is_probe && !around.relay) return {};
    const auto probe = [on_ready](const os::Notification& notification) {
      if (std::ranges::count(split(notification.text, '\n'), "READY=1") > 0) on_ready();
    };
    auto listener = os::NotifyListener::open(around.loop, plan.user ? plan.user->uid : ::geteuid(),
                                             is_probe ? probe : around.relay);
    if (!listener) return std::unexpected(listener.error());
    notify_ = std::move(*listener);
    plan.environment.push_back("NOTIFY_SOCKET=" + notify_->address());
    return {};
  }

  /// The shell watches Pillion, not the child, so a job is stopped only once Pillion is.
  void follow_stop(int number) {
    if (os::is_job_control(number) && tree_->shares_our_group()) os::raise_with_default_action(number);
    if (keyboard_) suspend_.after(50ms);  // For what it wrote on its way out to reach the screen.
  }

  void suspend() {
    if (!keyboard_) return;
    (*keyboard_)->give_back();
    ::kill(0, SIGTSTP);
    os::raise_with_default_action(SIGTSTP);
    // Pillion has been continued, or had no shell above it and was never stopped.
    signal(SIGCONT);
  }

  void release_keyboard() {
    if (keyboard_) keyboard_->reset();
    keyboard_ = nullptr;
  }

  Timer suspend_;
  std::vector<std::string> shell_;  ///< The command line, if Pillion gave the command to a shell.
  ChildStreams streams_;
  std::unique_ptr<os::Keyboard>* keyboard_ = nullptr;  ///< Null unless it is interactive.
  os::Pid session_leader_{};                           ///< Likewise.
  std::unique_ptr<os::NotifyListener> notify_;
  os::PortCheck port_check_;
  std::unique_ptr<os::Tree> tree_;
};

}  // namespace

Result<std::unique_ptr<Child>> spawn_child(const Surroundings& around, os::SpawnPlan plan,
                                           const os::Tree::Options& options, Child::Events events) {
  auto child = std::make_unique<SystemChild>(around.loop);
  const auto spawned = child->spawn(around, std::move(plan), options, std::move(events));
  if (!spawned) return std::unexpected(spawned.error());
  return child;
}

}  // namespace pillion::supervise
