#include <filesystem>
#include <list>

#include "base/log.hpp"
#include "os/lock.hpp"
#include "simulation/core/dice.hpp"
#include "simulation/core/history.hpp"
#include "simulation/core/story.hpp"
#include "simulation/core/world.hpp"

namespace pillion::test {
namespace {

/// Jobs with operator credentials: one under `run`, night after night, or two under `up`.
class JobStory {
 public:
  JobStory(std::uint64_t seed, bool keeps_transcript)
      : dice_(seed), clock_(seed), keeps_transcript_(keeps_transcript) {
    setup_.latency = dice_.chance(0.5) ? 2ms : 150ms;
    log::configure({.sink = [this](log::Level, std::string_view line) { say("  {}", trim(line)); }});
    say("cron: {}; latency: {}", is_cron_, format_duration(setup_.latency));
    for (std::size_t count = is_cron_ ? 1 : 1 + dice_.below(2); count > 0; --count) {
      specs_.push_back({.name = format("job{}", specs_.size() + 1),
                        .type = config::ProcessType::progressive,
                        .start = is_cron_ ? config::Start::now : config::Start::on_command});
      jobs_[specs_.back().name];
    }
    network_.fate = std::bind_front(&JobStory::fate_of, this);
    network_.arriving = std::bind_front(&JobStory::arriving, this);
  }
  JobStory(const JobStory&) = delete;
  JobStory& operator=(const JobStory&) = delete;
  ~JobStory() {
    lives_.clear();
    log::configure({});
    std::error_code ignored;
    std::filesystem::remove_all(state_dir_, ignored);
  }

  Ending play() {
    for (std::size_t events = 15 + dice_.below(40); events > 0; --events) {
      clock_.advance(1ms + dice_.some_time());
      happen(specs_[dice_.below(specs_.size())].name);
    }
    conclude();
    return {verdict_.broken, verdict_.waivers, std::move(transcript_)};
  }

 private:
  struct Job {
    History history;
    bool awaits_child = false;  ///< The Pillion that has the directory may have an order to run it.
    std::optional<RunId> pressed;
  };
  struct Child {
    std::string name;
    History::Run* run;
    FakeChild* program;
  };

  /// Notes how each child ends.
  class Launcher final : public supervise::Launcher {
   public:
    explicit Launcher(Scheduler& clock) : real_(clock) {}

    std::function<History::Run&(FakeChild&)> on_launch;
    std::function<void(History::Run&, const FakeChild&, int code)> on_exit;

   private:
    Result<std::unique_ptr<supervise::Child>> launch(const config::Process& spec,
                                                     const supervise::Instance& instance,
                                                     logs::Output& output,
                                                     supervise::Child::Events events) override {
      events.exited = [this, at = runs_.size(), exited = events.exited](os::ExitStatus status) {
        on_exit(*runs_.at(at), *real_.children.at(at), status.code);
        exited(status);
      };
      auto child = real_.launch(spec, instance, output, std::move(events));
      runs_.push_back(&on_launch(real_.last()));
      return child;
    }
    std::unique_ptr<supervise::Call> call(const config::Action& action, const config::Process& spec,
                                          const supervise::Instance& instance, Duration timeout,
                                          std::function<void(Result<>)> done) override {
      return real_.call(action, spec, instance, timeout, std::move(done));
    }
    bool has_room_for_a_program() override { return true; }
    Result<supervise::FreePort> free_port() override { return real_.free_port(); }

    FakeLauncher real_;
    std::vector<History::Run*> runs_;
  };

  /// One `pillion` process. An overlapping one may go on to deliver, as app/late_delivery.cpp does.
  struct Life {
    Life(JobStory& story, unsigned id)
        : number(id), launcher(story.clock_), exited(story.clock_, [&story, this] { story.go_on(*this); }) {}

    unsigned number;
    std::string own_dir;  ///< Empty unless it overlaps.
    Fd lock;
    unsigned tries = 0;
    bool was_signalled = false;
    bool is_delivering = false;
    Launcher launcher;
    std::vector<Child> children;
    std::optional<Pillion> pillion;
    Timer exited;
  };

  template <typename... Args>
  void say(fmt::format_string<const Args&...> pattern, const Args&... args) {
    if (keeps_transcript_)
      transcript_ += format("{:>10} {}\n", verdict_.time(), pillion::format(pattern, args...));
  }

  void happen(const std::string& name) {
    const std::size_t kind = dice_.below(100);
    if (kind < 40) return is_cron_ ? begin_night() : start_from_cli(name);
    if (kind < 55) return for_some_child([this](const Child& child) { print(child); });
    if (kind < 70) return for_some_child([this](const Child& child) { end_child(*child.program, 0s); });
    if (kind < 80) return press_start(name);
    if (kind < 90) return end_pillion();
    if (kind < 95 && has_outages_) {
      say("Core goes down");
      outage_ends_ = clock_.now() + (10 * dice_.some_time());
    } else if (kind >= 95) {
      clock_.advance(30s);
    }
  }

  // Pillions.

  Life& add_life() {
    Life& life = lives_.emplace_back(*this, ++lives_begun_);
    life.launcher.on_launch = std::bind_front(&JobStory::spawned, this, std::ref(life));
    life.launcher.on_exit = [this](History::Run& run, const FakeChild& program, int code) {
      say("run {} of {} exits with {}", run.index, program.spec.name, code);
      run.ended = clock_.now();
      run.may_be_idle = code == 0 || !program.signals.empty();
      run.may_be_failed = code != 0;
    };
    return life;
  }

  Pillion& boot(Life& life, const std::string& directory) {
    const auto& options = network_.core.options;
    config::Core core{.url = *parse_url("http://core.test"),
                      .token = {options.token},
                      .worker_name = worker_name,
                      .host = "host"};
    core.operator_user = options.operator_user;
    core.operator_password = {options.operator_password};
    if (directory == state_dir_) holder_ = &life;
    return life.pillion.emplace(
        Pillion::Surroundings{.clock = clock_,
                              .setup = setup_,
                              .launcher = life.launcher,
                              .state_dir = directory,
                              .core = {.config = core, .connect = [this] { return network_.connect(); }},
                              .on_disk_idle =
                                  [this, &life] {
                                    for (const Child& child : life.children) child.run->saved(clock_.now());
                                  },
                              .on_exit = [&life](bool) { life.exited.soon(); }});
  }

  void begin_night() {
    if (lives_.size() >= (is_calm_ ? 1 : most_at_once_)) return;
    const config::Process& spec = specs_.front();
    Life& life = add_life();
    say("Pillion {} starts{}", life.number, holder_ ? ", and overlaps" : "");
    if (holder_) {
      life.own_dir = state::OverlapFolder(state_dir_, spec.name).add(clock_.wall_time()).value();
      std::filesystem::create_directories(life.own_dir);
      life.lock = os::lock_file(life.own_dir + "/lock").value();
      return boot(life, life.own_dir).run_overlapping(spec);
    }
    jobs_.at(spec.name).awaits_child = true;
    boot(life, state_dir_).run_command(spec);
  }

  void bring_up() {
    if (holder_) return;
    Life& life = add_life();
    say("Pillion {} starts", life.number);
    boot(life, state_dir_).run_project(specs_);
  }

  void start_from_cli(const std::string& name) {
    bring_up();
    say("pillion start {}", name);
    Pillion& pillion = *holder_->pillion;
    jobs_.at(name).awaits_child = true;
    pillion.commands().start({*pillion.find(name)}, [](const auto&) {});
  }

  void go_on(Life& life) {
    constexpr unsigned most_tries = 10;
    for (const Child& child : life.children) child.run->is_saved = child.run->is_outcome_saved = true;
    life.pillion.reset();
    if (!life.own_dir.empty() && !life.was_signalled && !life.is_delivering) {
      if (!holder_) {
        say("Pillion {} delivers", life.number);
        life.is_delivering = true;
        return boot(life, state_dir_).deliver_late(specs_.front(), life.own_dir);
      }
      if (++life.tries < most_tries) return life.exited.after(20ms);
    }
    say("Pillion {} exits", life.number);
    remove(life);
  }

  void end_pillion() {
    if (!has_kills_ || is_calm_ || lives_.empty()) return;
    Life& life = *std::next(lives_.begin(), static_cast<int>(dice_.below(lives_.size())));
    if (life.pillion && !life.is_delivering && dice_.chance(0.3)) {
      say("Pillion {} is told to end", life.number);
      life.was_signalled = true;
      for (auto& [name, job] : jobs_) job.history.allow_gaps();
      return life.pillion->terminate();
    }
    say("Pillion {} is killed", life.number);
    if (life.pillion && !life.is_delivering) {
      life.pillion->halt_disk(dice_.below(3));
      life.pillion.reset();
      const std::string& directory = life.own_dir.empty() ? state_dir_ : life.own_dir;
      for (const Child& child : life.children) child.run->pillion_killed(journal_end(directory, child.name));
    } else if (life.pillion) {
      life.pillion->halt_disk(dice_.below(3));
    }
    remove(life);
  }

  void remove(Life& life) {
    for (const Child& child : life.children) child.run->pillion_ended = clock_.now();
    for (auto& [name, job] : jobs_) {
      // A run may be saved before its child is spawned.
      const bool was_cut_short =
          life.own_dir.empty() ? std::exchange(job.awaits_child, false) : life.children.empty();
      if (was_cut_short) job.history.excuse_empty_execution();
    }
    if (holder_ == &life) holder_ = nullptr;
    lives_.remove_if([&life](const Life& other) { return &other == &life; });
  }

  // Children.

  History::Run& spawned(Life& life, FakeChild& program) {
    Job& job = jobs_.at(program.spec.name);
    if (life.own_dir.empty()) job.awaits_child = false;
    History::Run& run = job.history.begin(clock_.now(), !life.own_dir.empty());
    say("Pillion {} spawns run {} of {}", life.number, run.index, program.spec.name);
    print(life.children.emplace_back(program.spec.name, &run, &program));
    if (is_calm_ || dice_.chance(0.7)) end_child(program, dice_.some_time());
    if (dice_.chance(0.1)) ambush_.after(setup_.latency * static_cast<int>(dice_.below(100)) / 25);
    return run;
  }

  void for_some_child(const std::function<void(const Child&)>& act) {
    std::vector<Child> running;
    for (const Life& life : lives_)
      std::ranges::copy_if(life.children, std::back_inserter(running),
                           [](const Child& child) { return child.program->running; });
    if (!running.empty()) act(running[dice_.below(running.size())]);
  }

  void print(const Child& child) {
    logs::Output& output = *child.program->output;
    const std::size_t count = 1 + dice_.below(dice_.chance(0.05) ? 150 : 4);
    say("run {} of {} prints {}", child.run->index, child.name, counted(count, "line"));
    for (std::size_t line = 0; line < count; ++line)
      Pillion::print(output, child.run->print(output.lines().end()));
  }

  void end_child(FakeChild& program, Duration delay) {
    program.exit(static_cast<int>(dice_.below(2)), delay);
    // While records are taken in and runs are opened.
    if (dice_.chance(0.15)) ambush_.after(delay + (setup_.latency * static_cast<int>(dice_.below(100)) / 8));
  }

  // Core.

  const sandbox::CoreProcess* in_core(const std::string& name) const {
    return network_.core.find(worker_name, name);
  }

  /// The console has no Start button while a job runs or a command is unacked.
  void press_start(const std::string& name) {
    const sandbox::CoreProcess* process = in_core(name);
    if (!has_starts_ || !process || process->ack_token != process->desired_token ||
        !has_ended(process->latest().state))
      return;
    jobs_.at(name).pressed = network_.core.start(worker_name, name, clock_.wall_time());
    say("the operator starts {}: token {}", name, process->desired_token);
  }

  void arriving(const http::Request& request) {
    for (auto& [name, job] : jobs_) {
      const sandbox::CoreProcess* process = in_core(name);
      if (!job.pressed || process->run_id != job.pressed || process->ack_token == process->desired_token)
        continue;
      if (is_beat(request)) job.awaits_child = job.awaits_child || !is_cron_;
      if (request.method == "PUT" && request.target.contains(format("/{}/", process->id))) {
        verdict_.waive(waiver::crossed);
        job.history.excuse_empty_execution();
      }
    }
  }

  Fate fate_of(const http::Request& request) {
    const std::size_t shown = std::min(request.body.find("\"processes\""), request.body.size());
    say("  {} {} {}", request.method, request.target, std::string_view(request.body).substr(shown));
    const bool is_down = clock_.now() < outage_ends_;
    if (is_calm_ || (!is_down && !dice_.chance(fault_rate_)))
      return {.there = dice_.some_time() / 100, .back = dice_.some_time() / 100};
    for (auto& [name, job] : jobs_) job.history.allow_gaps();
    const std::size_t kind = is_down ? 0 : dice_.below(4);
    say("    {}", std::array{"refused", "request lost", "reply lost", "502"}.at(kind));
    return std::array{Fate::refused(), Fate::request_lost(), Fate::reply_lost(),
                      Fate{.instead = http::Response{.status = 502}}}
        .at(kind);
  }

  /// The faults cease. One more night, or some minutes under `up`, must put all right.
  void conclude() {
    say("all is left to settle");
    is_calm_ = true;
    for (const Life& life : lives_) {
      for (const Child& child : life.children) child.program->exit(0);
    }
    clock_.advance(1min);
    if (is_cron_) verdict_.require(lives_.empty(), "every shutdown ends");
    is_cron_ ? begin_night() : bring_up();
    std::string amiss = "not audited";
    for (int minutes = 0; minutes < 10 && !amiss.empty(); ++minutes) {
      clock_.advance(1min);
      amiss = audit();
    }
    verdict_.require(amiss.empty(), amiss);
    if (is_cron_) verdict_.require(lives_.empty(), "every shutdown ends");
  }

  std::string audit() const {
    for (const auto& [name, job] : jobs_) {
      const std::string broken = in_core(name) ? job.history.audit(*in_core(name)) : "Core knows each job";
      if (!broken.empty()) return format("{} [{}]", broken, name);
    }
    return "";
  }

  Dice dice_;
  FakeScheduler clock_;
  bool keeps_transcript_;
  std::string transcript_;
  Setup setup_{.has_credentials = true};
  FakeNetwork network_{clock_};
  Verdict verdict_{clock_};
  std::string state_dir_ = make_state_dir();
  std::vector<config::Process> specs_;
  std::map<std::string, Job> jobs_;
  std::list<Life> lives_;
  Life* holder_ = nullptr;  ///< Of the state directory.
  unsigned lives_begun_ = 0;

  bool is_cron_ = dice_.chance(0.6);
  std::size_t most_at_once_ = 1 + dice_.below(3);
  double fault_rate_ = std::array{0.0, 0.1, 0.3}.at(dice_.below(3));
  bool has_outages_ = dice_.chance(0.6);
  bool has_kills_ = dice_.chance(0.6);
  bool has_starts_ = dice_.chance(0.5);

  Timer ambush_{clock_, [this] { end_pillion(); }};
  bool is_calm_ = false;
  Instant outage_ends_{};
};

}  // namespace

Ending play_jobs(std::uint64_t seed, bool keeps_transcript) {
  return JobStory(seed, keeps_transcript).play();
}

}  // namespace pillion::test
