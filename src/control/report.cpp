#include "control/report.hpp"

#include <unistd.h>

#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "os/proc.hpp"
#include "supervise/lifecycle.hpp"

namespace pillion::control {
namespace {

using supervise::Phase;
using supervise::State;

double seconds_to_the_milli(Duration duration) {
  return std::round(std::max(to_seconds(duration), 0.0) * 1000) / 1000;
}

void write_core_view(json::Writer& out, const core::ProcessHealth& health) {
  out.field("run_id", health.run_id).field("lines_sent", health.lines_sent);
  out.field("lines_waiting", health.lines_waiting).field("lines_dropped", health.lines_dropped);
  out.field("runs_waiting", health.runs_waiting).field("runs_dropped", health.runs_dropped);
  out.field("lines_stay_local", health.lines_stay_local);
}

void write_child(json::Writer& out, const supervise::ReplicaStatus& child, Instant now) {
  out.field("pid", child.pid ? std::optional(std::to_underlying(*child.pid)) : std::nullopt);
  out.field("phase", name_of(child.phase)).field("ready", child.ready).field("exit_code", child.exit_code);
  out.field("detail", printable(child.detail));
  const bool has_child =
      child.phase == Phase::alive || child.phase == Phase::draining || child.phase == Phase::terminating;
  if (has_child && child.crashes > 0 && now - child.since < supervise::Lifecycle::stable_life)
    out.field("crashes", child.crashes);
  if (has_child) out.field("uptime_seconds", seconds_to_the_milli(now - child.since));
  if (child.port != 0) out.field("port", child.port);
  if (child.retry_at) out.field("retry_in_seconds", seconds_to_the_milli(*child.retry_at - now));
}

void write_usage(json::Writer& out, const os::Usage& usage) {
  out.field("memory_bytes", usage.memory_bytes)
      .field("cpu_seconds", std::round(usage.cpu_seconds * 1000) / 1000);
}

void write_copies(json::Writer& out, supervise::Process& process, Instant now, bool with_usage) {
  std::map<os::Pid, os::Usage> usages;
  os::Usage total;
  for (const auto& [child, tree] : with_usage ? process.trees() : decltype(process.trees())()) {
    const os::Usage usage = usages[child] = os::usage_of(tree);
    total = {total.memory_bytes + usage.memory_bytes, total.cpu_seconds + usage.cpu_seconds};
  }
  out.key("replicas").begin_array();
  for (const supervise::ReplicaStatus* copy : process.copies()) {
    out.begin_object().field("number", copy->copy).field("condition", supervise::word_for_copy(*copy));
    write_child(out, *copy, now);
    if (copy->standby) out.field("standby", true);
    if (copy->stopped) out.field("stopped_by", name_of(supervise::Origin::cli));
    if (copy->pid && usages.contains(*copy->pid)) write_usage(out, usages.at(*copy->pid));
    out.end_object();
  }
  out.end_array().field("replicas_wanted", process.status().copies);
  if (!usages.empty()) write_usage(out, total);
}

void write_process(json::Writer& out, const Supervisor& supervisor, supervise::Process& process, Instant now,
                   bool with_usage) {
  const supervise::Status& status = process.status();
  out.begin_object().field("name", process.spec().name).field("state", name_of(status.state));
  out.field("restarts", status.restarts).field("type", name_of(process.spec().type));
  out.field("condition", word_for(status));
  write_child(out, status, now);
  write_copies(out, process, now, with_usage);
  if (const supervise::ScheduleStatus* schedule = process.schedule()) {
    out.key("schedule")
        .begin_object()
        .field("next", printable(schedule->next))
        .field("skipped", schedule->skipped);
    if (!schedule->last_success.empty()) out.field("last_success", printable(schedule->last_success));
    out.end_object();
  }
  if (!status.restart_error.empty()) out.field("restart_error", printable(status.restart_error));
  if (const auto& address = process.latest_spec().expose) out.field("expose", address->text());
  if (process.spec().takes_requests()) out.field("requests_waiting", requests_waiting(supervisor, process));
  if (const auto health = supervisor.pinboard ? supervisor.pinboard->health_of(process) : std::nullopt) {
    out.key("pinboard").begin_object().field("client_id", printable(health->client_id));
    out.field("phase", name_of(health->phase)).field("ids", health->ids).end_object();
  }
  const bool is_held_idle = status.intent.want == supervise::Want::stop && status.run.number == 0;
  if (const auto by = is_held_idle ? status.intent.by : status.run.stopped_by)
    out.field("stopped_by", name_of(*by));
  if (supervisor.core) write_core_view(out, supervisor.core->health_of(process));
  out.end_object();
}

void write_core(json::Writer& out, const config::Core& settings, const core::Health& health) {
  out.begin_object().field("url", settings.url.text()).field("worker_name", printable(settings.worker_name));
  out.field("reachable", health.reachable).field("error", printable(health.last_error));
  out.field("beats", health.beats).field("failures", health.failures).end_object();
}

void write_pinboard(json::Writer& out, const config::Pinboard& settings, const pinboard::Health& health) {
  out.begin_object().field("url", settings.url.text()).field("phase", name_of(health.phase));
  out.field("registered", health.registered).field("error", printable(health.last_error));
  out.field("draining", health.draining).field("operator_drain", health.operator_drain);
  out.field("renews_by_registering", health.renews_by_registering);
  out.field("advertised_url", health.advertised_url).field("probed", health.probed);
  out.field("ids", health.ids).field("capacity", health.capacity);
  if (health.lease_age) out.field("lease_age_seconds", seconds_to_the_milli(*health.lease_age));
  out.field("connections", health.proxy.connections_open).end_object();
}

void write_otlp(json::Writer& out, const config::Otlp& settings, const otlp::Client& client) {
  const otlp::Health& health = client.health();
  out.begin_object()
      .field("url", settings.url.text())
      .field("error", health.last_error)
      .field("failures", health.failures);
  out.field("lines_sent", health.lines_sent).field("lines_waiting", client.waiting());
  out.field("lines_dropped", health.lines_dropped).end_object();
}

std::vector<supervise::Process*> processes_of(const Supervisor& supervisor,
                                              const std::optional<Targets>& targets) {
  std::vector<supervise::Process*> processes = supervisor.processes();
  if (!targets) return processes;
  std::set<const supervise::Process*> chosen;
  for (const Target& target : *targets) chosen.insert(&target.process);
  std::erase_if(processes, [&](const supervise::Process* process) { return !chosen.contains(process); });
  return processes;
}

/// A few names, and how many more there are.
std::string some_of(std::vector<std::string> names) {
  constexpr std::size_t shown = 8;
  if (names.size() <= shown) return join(names, ", ");
  const std::size_t more = names.size() - shown;
  names.resize(shown);
  return format("{} and {} more", join(names, ", "), more);
}

/// Jobs serve nobody, and a process with no copy, or that waits for its first command, is idle on purpose.
bool should_serve(const supervise::Process& process) {
  const config::Process& spec = process.spec();
  const supervise::Status& status = process.status();
  if (spec.is_job() || status.copies == 0) return false;
  return spec.start == config::Start::now || (status.state != State::idle && status.run.number > 0);
}

}  // namespace

std::uint64_t requests_waiting(const Supervisor& supervisor, const supervise::Process& process) {
  const auto health = supervisor.pinboard ? supervisor.pinboard->health_of(process) : std::nullopt;
  return (health ? health->waiting : 0) +
         (supervisor.exposed ? supervisor.exposed->waiting_for(process.spec().name) : 0);
}

std::string status_json(const Supervisor& supervisor, Instant now, const StatusRequest& request) {
  json::Writer out;
  out.begin_object().key("processes").begin_array();
  for (std::size_t at = 0; supervise::Process * process : processes_of(supervisor, request.targets)) {
    write_process(out, supervisor, *process, now, request.usage_from <= at && at < request.usage_end);
    ++at;
  }
  out.end_array()
      .field("version", version())
      .field("pid", ::getpid())
      .field("file", printable(supervisor.config.file));
  if (request.targets) out.field("ok", std::ranges::all_of(*request.targets, is_well));
  out.field("ready", readiness(supervisor).has_value()).field("shutting_down", supervisor.shutting_down());
  const config::Config& config = supervisor.config;
  out.key("core");
  supervisor.core ? write_core(out, *config.core, supervisor.core->health()) : void(out.null());
  out.key("pinboard");
  supervisor.pinboard ? write_pinboard(out, *config.pinboard, supervisor.pinboard->health())
                      : void(out.null());
  out.key("otlp");
  supervisor.otlp ? write_otlp(out, *config.otlp, *supervisor.otlp) : void(out.null());
  return out.end_object().take() + '\n';
}

std::string env_files_json(const Supervisor& supervisor, const Targets& targets) {
  std::set<std::string_view> names;
  for (const Target& target : targets) names.insert(target.process.spec().name);
  json::Writer out;
  out.begin_object()
      .field("can_reload", supervisor.config.mode == config::Mode::up)
      .key("files")
      .begin_array();
  for (const auto& [path, file] : supervisor.config.env_files) {
    if (std::ranges::any_of(file.processes, [&](const std::string& name) { return names.contains(name); }))
      out.begin_object().field("path", path).field("stamp", file.stamp).end_object();
  }
  return out.end_array().end_object().take();
}

std::string summary(const Supervisor& supervisor) {
  std::map<std::string_view, std::vector<std::string>> names;
  for (const supervise::Process* process : supervisor.processes()) {
    names[word_for(process->status())].push_back(process->spec().name);
  }
  std::vector<std::string> parts;
  if (supervisor.shutting_down()) parts.emplace_back("shutting down");
  for (const std::string_view word : split("running waiting restarting crashing stopping failed idle", ' ')) {
    if (names.contains(word)) parts.push_back(format("{}: {}", word, some_of(names[word])));
  }
  if (const core::Client* core = supervisor.core; core && !core->health().last_error.empty()) {
    parts.emplace_back("Core is unreachable");
  }
  if (supervisor.otlp != nullptr && !supervisor.otlp->health().last_error.empty())
    parts.emplace_back("OTLP is unreachable or refusing");
  if (const pinboard::Client* pinboard = supervisor.pinboard) {
    const pinboard::Health health = pinboard->health();
    parts.push_back(format("Pinboard: {}",
                           health.last_error.empty() ? name_of(health.phase) : "unreachable or refusing"));
  }
  return printable(join(parts, "; "));
}

Result<> readiness(const Supervisor& supervisor) {
  if (supervisor.shutting_down()) return fail("shutting down");
  const auto processes = supervisor.processes();
  std::vector<std::string> reasons;
  if (processes.empty()) reasons.emplace_back("there is no process yet");
  for (const supervise::Process* process : processes) {
    const supervise::Status& status = process->status();
    if (!should_serve(*process)) continue;
    const auto health = supervisor.pinboard ? supervisor.pinboard->health_of(*process) : std::nullopt;
    // While a child is being replaced, the requests that Pillion relays wait for the next.
    const bool is_bridged =
        process->spec().takes_requests() && status.is_restarting() && !status.run.stopped_by;
    if ((status.phase != Phase::alive || !status.ready) && !is_bridged) {
      reasons.push_back(format("{} is {}", process->spec().name,
                               status.phase == Phase::alive ? "not ready" : name_of(status.phase)));
    } else if (health && health->phase != pinboard::Phase::serving) {
      reasons.push_back(format("Pinboard: {}", name_of(health->phase)));
    }
  }
  if (!reasons.empty()) return fail("{}", join(reasons, "\n"));
  return {};
}

std::string describe(const Reloaded& reloaded) {
  std::vector<std::string> parts;
  if (!reloaded.added.empty()) parts.push_back("added " + some_of(reloaded.added));
  if (!reloaded.changed.empty()) parts.push_back("changed " + some_of(reloaded.changed));
  if (!reloaded.removed.empty()) parts.push_back("removed " + some_of(reloaded.removed));
  if (parts.empty()) parts.emplace_back("no process changed");
  if (!reloaded.need_new_pillion.empty()) {
    parts.push_back("restart Pillion to apply the change to " + join(reloaded.need_new_pillion, ", "));
  }
  return join(parts, "; ");
}

}  // namespace pillion::control
