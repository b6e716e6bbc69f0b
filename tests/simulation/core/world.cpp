#include "simulation/core/world.hpp"

#include <filesystem>

#include "base/log.hpp"
#include "state/snapshot.hpp"

namespace pillion::test {
namespace {

constexpr Duration longest_shutdown = 2min;
constexpr Duration longest_command = 3min;
constexpr Duration longest_recovery = 10min;

bool agrees(const supervise::Status& status, sandbox::State in_core, const Setup& setup) {
  // A start that vanished with its shim began no run, so its failure belongs on no execution.
  const bool failed_with_no_run = setup.layout == Layout::pod && setup.has_credentials &&
                                  status.state == supervise::State::failed && status.run.number == 0;
  return word_for(in_core) == name_of(status.state) || (failed_with_no_run && has_ended(in_core));
}

}  // namespace

World::World(Setup wanted, bool keeps_transcript)
    : setup(wanted),
      clock(setup.seed),
      network(clock),
      referee(clock, setup, network),
      keeps_transcript_(keeps_transcript),
      state_dir_(setup.has_state_dir && setup.layout != Layout::pod ? make_state_dir() : ""),
      link_dir_(setup.layout == Layout::pod ? make_state_dir() : ""),
      launcher_(clock) {
  log::configure({.sink = [this](log::Level, std::string_view line) { say("  {}", trim(line)); }});
  referee.verdict.on_waive = [this](std::string_view reason) { say("  waived: {}", reason); };
  network.fate = std::bind_front(&World::fate_of, this);
}

World::~World() {
  pillions_.clear();
  log::configure({});
  std::error_code ignored;
  for (const std::string& folder : {state_dir_, link_dir_}) std::filesystem::remove_all(folder, ignored);
}

World::Life::Life(World& world, const std::string& which)
    : pillion(world.surroundings_for(which)),
      exited(world.clock,
             [&world, which] {
               world.say("{} exits", which);
               world.end(which, 0);
             }),
      overdue(world.clock,
              [&world, which] { world.referee.verdict.require(false, "every shutdown ends", which); }) {}

Pillion::Surroundings World::surroundings_for(const std::string& which) {
  const auto room = [this]() -> Result<> {
    if (!is_disk_full) return {};
    referee.disturb();
    return std::unexpected(Error{"no space left on device", ENOSPC});
  };
  config::Core core{.url = *parse_url("http://core.test"),
                    .token = {network.core.options.token},
                    .worker_name = worker_name,
                    .host = "host"};
  if (setup.has_credentials) {
    core.operator_user = network.core.options.operator_user;
    core.operator_password = {network.core.options.operator_password};
  }
  return {.clock = clock,
          .setup = setup,
          .launcher = *this,
          .state_dir = state_dir_,
          .journal_guard = room,
          .checkpoint_guard =
              [this, room] {
                unsaved_since_ =
                    is_disk_full ? std::optional(unsaved_since_.value_or(clock.now() - 1s)) : std::nullopt;
                if (is_disk_full) std::ranges::for_each(referee.watches(), &Watch::save_failed);
                return room();
              },
          .core = {.config = core, .connect = [this] { return referee.connect(); }},
          .on_disk_idle = [this] { tell_if_saved(); },
          .on_shutdown = [this, which] { shutdown_began(which); },
          .on_exit =
              [this, which](bool in_time) {
                Life& life = pillions_.at(which);
                if (in_time && !is_disk_full) life.exit = Exit::clean;
                life.exited.soon();
              }};
}

std::vector<Watch*> World::supervised_by(const std::string& which) {
  if (which != main) return {&referee.of(which)};
  std::vector<Watch*> watches;
  if (setup.layout != Layout::pod) {
    for (Watch& watch : referee.watches()) watches.push_back(&watch);
  }
  return watches;
}

bool World::is_shutting_down(const std::string& which) const {
  return is_up(which) && pillions_.at(which).pillion.is_shutting_down();
}

void World::boot_all() {
  boot();
  if (setup.layout != Layout::pod) return;
  for (const config::Process& spec : specs) boot(spec.name);
}

void World::boot(const std::string& which) {
  if (is_up(which)) return;
  if (which != main) clock.advance(1us);  // The sidecar sees the last shim go before the next one comes.
  say("{} starts", which == main ? which : "the shim of " + which);
  Pillion& pillion = pillions_.try_emplace(which, *this, which).first->second.pillion;
  if (setup.layout == Layout::pod) {
    for (const config::Process& spec : specs) {
      FakeLink& link = links_.try_emplace(spec.name, clock, setup.latency).first->second;
      link.on_quiet = [this, name = spec.name] {
        if (is_up(main) && pillions_.at(main).pillion.is_disk_idle()) referee.of(name).saved();
      };
      link.on_hello = [this, name = spec.name] { referee.of(name).joined(); };
      if (which == main) link.accept = std::bind_front(&Pillion::accept, &pillion);
      if (which != spec.name) continue;
      if (!is_up(main)) referee.of(which).shim_is_alone();
      referee.of(which).configure(&spec);
      return pillion.run_shim(spec, format("shim{}", ++shims_), link);
    }
  }
  referee.client_began();
  if (setup.layout == Layout::pod) return pillion.run_sidecar(link_dir_);
  tell_settings();
  setup.layout == Layout::cron ? pillion.run_command(specs.front()) : pillion.run_project(specs);
  tell_if_saved();
}

void World::tell_settings() {
  for (const config::Process& spec : specs) referee.of(spec.name).configure(&spec);
  for (Watch& watch : referee.watches()) {
    if (std::ranges::count(specs, watch.name(), &config::Process::name) == 0) watch.configure(nullptr);
  }
}

void World::tell_if_saved() {
  if (unsaved_since_ || !pillions_.at(main).pillion.is_disk_idle()) return;
  for (Watch* watch : supervised_by(main)) watch->saved();
}

void World::terminate(const std::string& which) {
  if (!is_up(which)) return;
  say("{} is told to end", which);
  const bool is_again = is_shutting_down(which);
  referee.disturb();
  pillions_.at(which).pillion.terminate();
  if (is_again) pillions_.at(which).pillion.interrupt_again();
}

void World::shutdown_began(const std::string& which) {
  Life& life = pillions_.at(which);
  if (life.overdue.pending()) return;
  life.exit = Exit::cut_short;
  life.overdue.after(longest_shutdown);
  for (Watch* watch : supervised_by(which)) watch->shutting_down();
}

void World::kill(const std::string& which, std::size_t last_disk_jobs) {
  if (!is_up(which)) return;
  say("{} is killed", which);
  end(which, last_disk_jobs);
}

void World::end(const std::string& which, std::size_t last_disk_jobs) {
  const Exit exit = pillions_.at(which).exit;
  pillions_.at(which).pillion.halt_disk(last_disk_jobs);
  pillions_.erase(which);
  ++ends_;

  const bool may_lack_lines = !state_dir_.empty() && exit != Exit::clean;
  for (Watch* watch : supervised_by(which)) {
    watch->supervisor_ended(exit, may_lack_lines ? journal_end(state_dir_, watch->name()) : 0);
    if (unsaved_since_) watch->left_unsaved(*unsaved_since_);
  }
  unsaved_since_.reset();
  if (which != main) return;
  for (auto& [name, link] : links_) {
    link.accept = nullptr;
    referee.of(name).sidecar_ended();
  }
}

void World::cut_link(const std::string& name) {
  say("the link of {} breaks", name);
  referee.of(name).link_broke();
  links_.at(name).cut();
}

control::Commands::Answer World::await(const Answer& answer, const std::function<void()>& also) {
  const auto overdue = [this] { referee.verdict.require(false, "every command returns"); };
  Life& life = pillions_.at(main);
  life.commands.try_emplace(answer, clock, overdue).first->second.after(longest_command);
  return [this, &life, answer, also](const Result<std::string>& result) {
    say("  the command answers: {}", result ? *result : result.error().message);
    *answer = result;
    life.commands.erase(answer);
    if (also) also();
  };
}

World::Answer World::order(Watch::Verb verb, const std::string& name) {
  auto answer = std::make_shared<Answer::element_type>();
  supervise::Process* process = is_up() ? pillions_.at(main).pillion.find(name) : nullptr;
  if (!process) return answer;
  say("pillion {} {}", std::array{"start", "stop", "restart"}.at(std::to_underlying(verb)), name);
  Watch& watch = referee.of(name);
  const std::uint64_t order = watch.ordered(verb);
  const auto is_given = std::make_shared<bool>(false);
  const auto answered = await(answer, [this, &watch, order, is_given] {
    if (!*is_given || !unsaved_since_) watch.answered(order, !*is_given);
  });
  control::Commands& commands = pillions_.at(main).pillion.commands();
  switch (verb) {
    case Watch::Verb::start: commands.start({*process}, answered); break;
    case Watch::Verb::stop: commands.stop({*process}, answered); break;
    case Watch::Verb::restart: commands.restart({*process}, answered); break;
  }
  *is_given = true;
  tell_if_saved();
  return answer;
}

World::Answer World::reload() {
  auto answer = std::make_shared<Answer::element_type>();
  if (!is_up() || is_shutting_down()) return answer;
  say("pillion reload");
  tell_settings();
  pillions_.at(main).pillion.reload(specs, await(answer));
  tell_if_saved();
  return answer;
}

const sandbox::CoreProcess* World::in_core(const std::string& name) const {
  return network.core.find(worker_name, name);
}

void World::press_start(const std::string& name) {
  const auto run = network.core.start(worker_name, name, clock.wall_time());
  if (!run) return;
  say("the operator starts {}: token {}, run {}", name, in_core(name)->desired_token, *run);
  referee.of(name).start_pressed(*run);
  referee.of(name).disturb();
}

void World::press_stop(const std::string& name) {
  if (!network.core.stop(worker_name, name)) return;
  say("the operator stops {}: token {}", name, in_core(name)->desired_token);
  referee.of(name).disturb();
}

void World::restore_core(const sandbox::CoreModel::Database& backup) {
  say("Core is restored, or with no backup, reset");
  network.core.database = backup;
  referee.core_lost_history();
}

Fate World::fate_of(const http::Request& request) {
  const std::size_t shown = std::min(request.body.find("\"processes\""), request.body.size());
  say("  {} {} {}", request.method, request.target, std::string_view(request.body).substr(shown));
  std::optional<Fate> faulty = fault ? fault(request) : std::nullopt;
  if (request.body.contains("poison")) faulty = Fate::answer(400);
  if (!faulty) return {.there = travel_time(), .back = travel_time()};
  referee.disturb();
  return *faulty;
}

Result<std::unique_ptr<supervise::Child>> World::launch(const config::Process& spec,
                                                        const supervise::Instance& instance,
                                                        logs::Output& output,
                                                        supervise::Child::Events events) {
  Watch& watch = referee.of(spec.name);
  if (missing_programs.contains(spec.name)) {
    say("{} cannot be spawned", spec.name);
    watch.spawned(nullptr);
    return std::unexpected(Error{"not found", ENOENT});
  }
  events.exited = [this, &watch, exited = events.exited](os::ExitStatus status) {
    say("the child of {} exits with {}", watch.name(), status.code);
    watch.child_exited(status.code);
    exited(status);
  };
  events.gone = [&watch, gone = events.gone] {
    watch.child_gone();
    gone();
  };
  auto child = launcher_.launch(spec, instance, output, std::move(events));
  say("{} has a new child", spec.name);
  watch.spawned(launcher_.children.back());
  on_spawn(launcher_.last());
  return child;
}

FakeChild* World::child(const std::string& name) const {
  for (const auto& one : launcher_.children) {
    if (one->running && one->spec.name == name) return one.get();
  }
  return nullptr;
}

std::size_t World::spawns(const std::string& name) const {
  return std::ranges::count_if(launcher_.children, [&](const auto& one) { return one->spec.name == name; });
}

void World::print(const std::string& name, std::string_view text) {
  const FakeChild* printer = child(name);
  if (!printer) return;
  logs::Output& output = *printer->output;
  if (trim(text).empty()) return Pillion::print(output, text);
  const std::string line = format("{} {}", referee.of(name).ledger.print(output.lines().end()), text);
  say("{} prints {}", name, line);
  Pillion::print(output, line);
}

std::string World::audit() {
  if (std::string broken = referee.audit(); !broken.empty()) return broken;
  const Life& life = pillions_.at(main);
  if (!life.commands.empty()) return "every command returns";
  for (const config::Process& spec : specs) {
    const supervise::Process* process = life.pillion.find(spec.name);
    if (!process || !agrees(process->status(), in_core(spec.name)->latest().state, setup))
      return format("all converges: its status and Core differ [{}]", spec.name);
  }
  if (state_dir_.empty()) return "";
  for (const auto& [name, sections] :
       state::load_snapshot(state_dir_ + "/state.json", worker_name).processes) {
    if (!referee.of(name).spec()) return format("the checkpoint forgets removed names [{}]", name);
  }
  return "";
}

void World::settle() {
  say("all is left to settle");
  std::string amiss = "not audited";
  for (const Instant deadline = clock.now() + longest_recovery;
       !amiss.empty() && referee.verdict.broken.empty() && clock.now() < deadline;) {
    boot_all();
    const unsigned ended = ends_;
    clock.advance(Watch::few_beats);
    const bool is_steady =
        ended == ends_ && std::ranges::none_of(pillions_ | std::views::keys,
                                               [this](const auto& which) { return is_shutting_down(which); });
    amiss = is_steady ? audit() : "all converges: Pillion keeps ending";
  }
  referee.verdict.require(amiss.empty(), amiss);
}

const std::string& World::conclude() {
  settle();
  if (referee.verdict.broken.empty()) referee.audit(true);
  return referee.verdict.broken;
}

}  // namespace pillion::test
