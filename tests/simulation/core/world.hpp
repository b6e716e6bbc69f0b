#pragma once

#include "simulation/core/pillion.hpp"
#include "simulation/core/referee.hpp"
#include "support/fake_scheduler.hpp"

namespace pillion::test {

/// Core, a machine or a pod, and the Pillions that come and go on it. Each method is something that a user, a
/// child or a fault does; the referee is told of it, and it goes into the transcript.
class World final : private supervise::Launcher {
 public:
  /// A container in a pod is named for its process. This names the Pillion that talks to Core.
  static constexpr const char* main = "Pillion";

  /// What a command has answered, once it has.
  using Answer = std::shared_ptr<std::optional<Result<std::string>>>;

  explicit World(Setup wanted = {}, bool keeps_transcript = true);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World() override;

  const Setup setup;
  FakeScheduler clock;
  FakeNetwork network;
  Referee referee;

  std::vector<config::Process> specs;  ///< As the next start or reload will read them.
  std::set<std::string> missing_programs;
  bool is_disk_full = false;
  std::function<void(FakeChild&)> on_spawn = [](FakeChild&) {};
  /// Gives a fault for a request, or nothing.
  std::function<std::optional<Fate>(const http::Request&)> fault;
  std::function<Duration()> travel_time = [] { return 1ms; };

  // Pillions.
  bool is_up(const std::string& which = main) const { return pillions_.contains(which); }
  bool is_shutting_down(const std::string& which = main) const;
  /// Starts each Pillion that is not running.
  void boot_all();
  void boot(const std::string& which = main);
  /// A second time, it also kills the children.
  void terminate(const std::string& which = main);
  void kill(const std::string& which = main, std::size_t last_disk_jobs = 0);
  void cut_link(const std::string& name);

  // The command line. A command that cannot be given is never answered.
  Answer order(Watch::Verb verb, const std::string& name);
  Answer reload();

  // Core.
  const sandbox::CoreProcess* in_core(const std::string& name) const;
  void press_start(const std::string& name);
  void press_stop(const std::string& name);
  void restore_core(const sandbox::CoreModel::Database& backup);

  // Children.
  /// Null unless its program is running.
  FakeChild* child(const std::string& name) const;
  std::size_t spawns(const std::string& name) const;
  void print(const std::string& name, std::string_view text = "\"ok\"");

  /// Waits until all is as it must be when nothing is amiss, and breaks a promise if that takes too long.
  void settle();
  /// Gives the first promise that was broken, after settling.
  const std::string& conclude();

  template <typename... Args>
  void say(fmt::format_string<const Args&...> pattern, const Args&... args) {
    if (keeps_transcript_)
      transcript += format("{:>10} {}\n", referee.verdict.time(), pillion::format(pattern, args...));
  }
  std::string transcript;

 private:
  struct Life {
    Life(World& world, const std::string& which);

    Pillion pillion;
    Exit exit = Exit::killed;  ///< Were it to end now.
    Timer exited;
    Timer overdue;
    std::map<Answer, Timer> commands;
  };

  Pillion::Surroundings surroundings_for(const std::string& which);
  std::vector<Watch*> supervised_by(const std::string& which);
  void tell_settings();
  void tell_if_saved();
  void shutdown_began(const std::string& which);
  void end(const std::string& which, std::size_t last_disk_jobs);
  control::Commands::Answer await(const Answer& answer, const std::function<void()>& also = {});
  Fate fate_of(const http::Request& request);
  std::string audit();

  Result<std::unique_ptr<supervise::Child>> launch(const config::Process& spec,
                                                   const supervise::Instance& instance, logs::Output& output,
                                                   supervise::Child::Events events) override;
  std::unique_ptr<supervise::Call> call(const config::Action& action, const config::Process& spec,
                                        const supervise::Instance& instance, Duration timeout,
                                        std::function<void(Result<>)> done) override {
    return launcher_.call(action, spec, instance, timeout, std::move(done));
  }
  bool has_room_for_a_program() override { return true; }
  Result<supervise::FreePort> free_port() override { return launcher_.free_port(); }

  bool keeps_transcript_;
  std::string state_dir_;
  std::string link_dir_;
  std::optional<Instant> unsaved_since_;  ///< When the checkpoint's writes began to fail.
  unsigned shims_ = 0;
  unsigned ends_ = 0;
  FakeLauncher launcher_;
  std::map<std::string, FakeLink> links_;
  std::map<std::string, Life> pillions_;
};

}  // namespace pillion::test
