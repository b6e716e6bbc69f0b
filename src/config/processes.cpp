#include <algorithm>

#include "calendar/zone.hpp"
#include "config/environment.hpp"
#include "config/parse.hpp"
#include "config/replicas.hpp"
#include "config/setting.hpp"
#include "config/steps.hpp"
#include "config/variables.hpp"

namespace pillion::config {
namespace {

/// The URL or address of an action that has one.
std::string* target_of(std::optional<Action>& action) {
  if (auto* http = action_as<HttpAction>(action)) return &http->url;
  if (auto* tcp = action_as<TcpAction>(action)) return &tcp->address;
  return nullptr;
}

/// Applies the rules that span several settings of one process.
class ProcessRules {
 public:
  ProcessRules(const Request& request, const ProcessValues& written, Draft& draft, Problems& problems)
      : request_(request), written_(written), draft_(draft), process_(draft.process), problems_(problems) {}

  void apply() {
    settle_schedule();
    settle_restarts();
    settle_starts();
    settle_output();
    settle_hook("stop", process_.stop, "POST");
    settle_hook("evict", process_.evict, "DELETE");
    process_.ready = settle_probe("ready", draft_.ready);
    process_.live = settle_probe("live", draft_.live);
    if (process_.live && !process_.live->action)
      complain("live", "only ready can be notify; give live a check");
    settle_serving();
    settle_port();
    check_copies();
    process_.shares_on_failure =
        request_.mode == Mode::up && written_.origin_of("on_failure").name == "on_failure";
  }

 private:
  bool has(std::string_view key) const { return written_.values.contains(key); }

  void complain(std::string_view key, std::string_view message) {
    problems_.add(written_.origin_of(key), message);
  }

  /// The setting as this user would write it.
  std::string spelled(std::string_view key) const {
    return request_.mode == Mode::up ? std::string(key) : format("--{}", find_setting(key, true)->flag);
  }

  /// A default is for the processes that it suits, so only what a process says itself can contradict it.
  bool says(std::string_view key) const { return has(key) && !written_.values.at(key).is_inherited; }

  void settle_schedule() {
    if (!says("schedule") && says("type") && !process_.is_job()) process_.schedule.clear();
    if (process_.schedule.empty()) {
      for (const std::string_view key : {"timezone", "overlap", "catch_up"}) {
        if (says(key))
          complain(key, format("is for a schedule; add {}, or remove this", spelled("schedule")));
      }
      process_.timezone.clear();
      return;
    }
    const auto refuse = [this](std::string_view key, bool is_wrong, std::string_view why) {
      if (is_wrong && says(key)) complain(key, format("a process with a schedule {}; remove this", why));
    };
    refuse("type", !process_.is_job(), "runs to its end");
    refuse("start", process_.start == Start::now, "never runs merely because Pillion started");
    refuse("restart", process_.restart == Restart::always, "must end before its next time");
    refuse("essential", process_.essential, "never ends for good");
    process_.type = ProcessType::progressive;
    process_.start = Start::on_command;
    process_.essential = false;
    if (process_.restart == Restart::always) process_.restart = Restart::never;

    const auto zone = calendar::Zone::named(process_.timezone);
    const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    if (!zone) return complain("schedule", zone.error().message);
    if (!zone->next(calendar::parse_schedule(process_.schedule).value(), now))
      complain("schedule", "it would never run, since the clocks of its zone skip each of those times");
  }

  void settle_restarts() {
    if (!has("restart") && request_.mode == Mode::up && process_.type == ProcessType::endless) {
      process_.restart = Restart::on_failure;
    }
    if (process_.max_restarts > 0U && process_.restart == Restart::never && says("max_restarts")) {
      complain("max_restarts",
               format("this process is never restarted; set {} to on-failure or always", spelled("restart")));
    }
  }

  void settle_starts() {
    if (process_.is_job() && says("min_uptime"))
      complain("min_uptime", "a progressive process may end as soon as it likes; remove this");
    if (process_.is_job()) process_.min_uptime.reset();
    if (process_.is_per_id() && says("start_retries"))
      complain("start_retries", "with per-id only a request starts a child; remove this");
  }

  void settle_output() {
    if (process_.merge_stderr) {
      if (says("stderr_file"))
        complain("stderr_file", "with merge_stderr it would stay empty; keep one of them");
      if (process_.capture == Capture::stderr_only)
        complain("capture", "with merge_stderr every line counts as stdout; keep one of them");
      draft_.stderr_file.path.clear();
    }
    for (const OutputFile* file : {&draft_.stdout_file, &draft_.stderr_file}) {
      if (!file->path.empty()) process_.output_files.push_back(*file);
      const std::string_view stream = file->is_for_stderr ? "stderr" : "stdout";
      for (const std::string& key : {format("{}_max_size", stream), format("{}_backups", stream)}) {
        if (says(key) && file->path.empty())
          complain(key, format("is for a file; add {}_file, or remove this", stream));
      }
    }
  }

  void settle_hook(std::string_view name, std::optional<Action>& hook, std::string_view method) {
    const std::string command = format("{}_command", name);
    const std::string url = format("{}_url", name);
    if (has(command) && has(url)) complain(url, format("{} is set too; keep one of them", spelled(command)));
    if (auto* http = action_as<HttpAction>(hook)) http->method = method;
  }

  std::optional<Probe> settle_probe(std::string_view name, const Probe& probe) {
    const auto count = [&](std::initializer_list<std::string_view> endings) {
      return std::ranges::count_if(endings,
                                   [&](std::string_view end) { return has(std::string(name).append(end)); });
    };
    const auto checks =
        count({"", ".http", ".tcp", ".exec"}) + (name == "ready" && draft_.ready_notify ? 1 : 0);
    if (checks == 1) return probe;
    if (checks == 0 && count({".interval", ".timeout", ".failures"}) == 0) return std::nullopt;
    const std::string_view first_key = written_.values.lower_bound(name)->first;
    if (request_.mode != Mode::up) {
      complain(first_key, format("has no check to time; add {}", spelled(name)));
    } else {
      complain(first_key,
               format("give {} exactly one of http, tcp, exec{}", name, name == "ready" ? ", notify" : ""));
    }
    return std::nullopt;
  }

  void settle_serving() {
    if (process_.instances != Instances::per_id) return;
    if (process_.namespaces.empty())
      complain("instances", format("per-id needs ids to serve; add {}", spelled("namespaces")));
    if (process_.port)
      complain("port", "with per-id each child gets a port of its own, as $PORT; remove this one");
  }

  void settle_port() {
    const bool serves = process_.takes_requests();
    const auto own = parse::integer<std::uint16_t>(variable(process_.env, "PORT"), 1, 65535);
    if (serves && own && !process_.port && process_.instances != Instances::per_id) process_.port = *own;
    if (serves || process_.port) return;

    // Pillion has no port to fill in when the action runs, so it is the one that the child will see.
    const auto port =
        own ? own : parse::integer<std::uint16_t>(variable(request_.environment, "PORT"), 1, 65535);
    const auto fill = [&](std::string_view key, std::optional<Action>& action) {
      std::string* target = target_of(action);
      if (target == nullptr || !target->contains("$PORT")) return;
      if (port) *target = with_port(*target, std::to_string(*port));
      if (!port)
        complain(written_.values.lower_bound(key)->first,
                 format("$PORT has no value; set {}", spelled("port")));
    };
    fill("stop_url", process_.stop);
    fill("evict_url", process_.evict);
    if (process_.ready) fill("ready", process_.ready->action);
    if (process_.live) fill("live", process_.live->action);
  }

  void check_copies() {
    const auto has_port = [](const std::string& assignment) { return assignment.contains("${PORT"); };
    process_.env_has_port = request_.mode == Mode::up && has("env") &&
                            std::ranges::any_of(written_.values.at("env").items, has_port);
    if (const Result<> fits = check_count(process_, process_.replicas); !fits)
      complain("replicas", fits.error().message);
    if (process_.expose) check_expose();
    if (process_.is_job() && !says("replace")) process_.replace = Replace::stop_first;
    if (process_.replace == Replace::start_first) check_start_first();
  }

  bool holds_ids() const {
    return !process_.namespaces.empty() && process_.instances != Instances::stateless;
  }

  void check_expose() {
    if (holds_ids()) {
      complain("expose", format("a request that passes Pinboard by could bring an id to life twice; remove "
                                "this, or set {} to stateless",
                                spelled("instances")));
    }
    if (const auto key = call_to_fixed_port(process_, process_.expose->port)) {
      complain("expose",
               format("{} calls this port, which is Pillion's; write $PORT there, for the child's own",
                      spelled(*key)));
    }
  }

  void check_start_first() {
    const auto refuse = [this](const std::string& why) { complain("replace", "with start-first " + why); };
    if (process_.is_job()) return refuse("a job would run twice at once; remove this");
    if (holds_ids()) {
      return refuse(
          format("an id would live in the old child and the new; remove this, or set {} to stateless",
                 spelled("instances")));
    }
    if (process_.port) {
      return refuse(
          format("the old child and the new need a port each; remove {}, and set {} for the clients",
                 has("port") ? spelled("port") : "PORT from its variables", spelled("expose")));
    }
    const Process probed{.ready = process_.ready};
    if (const auto key = call_to_fixed_port(probed, std::nullopt)) {
      refuse(format("the old child could answer the new one's probe; write $PORT in {}, and set {}",
                    spelled(*key), spelled("expose")));
    }
  }

  const Request& request_;
  const ProcessValues& written_;
  Draft& draft_;
  Process& process_;
  Problems& problems_;
};

}  // namespace

std::vector<Process> resolve_processes(const Request& request, const Sources& sources,
                                       const std::vector<std::string>& secrets, Problems& problems) {
  Variables variables(request, sources, secrets, problems);
  std::vector<Process> processes;
  processes.reserve(sources.processes.size());
  for (const ProcessValues& written : sources.processes) {
    Draft draft{
        .process = {.name = written.name, .essential = request.mode != Mode::up, .dir = sources.folder}};
    draft.process.from_procfile = sources.is_procfile();
    const std::size_t earlier_problems = problems.count();
    const Values unexpanded = read_all_but_references(written.values, draft, problems);
    bool all_read = problems.count() == earlier_problems;
    if (const auto name = parse::process_name({.items = {written.name}}); !name) {
      problems.add(written.origin, name.error().message);
    }
    if (!written.values.contains("command"))
      problems.add(written.origin, "has no command; add command = \"...\"");
    variables.resolve(draft, written);
    all_read = variables.read_references(unexpanded, draft) && all_read;
    // A value that was refused would seem to contradict others.
    if (all_read) ProcessRules(request, written, draft, problems).apply();
    processes.push_back(std::move(draft.process));
  }
  return processes;
}

}  // namespace pillion::config
