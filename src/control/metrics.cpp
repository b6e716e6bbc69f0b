#include <map>
#include "base/version.hpp"
#include "control/report.hpp"
#include "os/proc.hpp"

namespace pillion::control {
namespace {

/// Writes metric families. A name that ends in "_total" is a counter, and any other a gauge.
class Exposition {
 public:
  Exposition& family(std::string_view name, std::string_view help, std::string_view type = {}) {
    name_ = format("pillion_{}", name);
    if (type.empty()) type = name.ends_with("_total") ? "counter" : "gauge";
    text_ += format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
    return *this;
  }

  /// `suffix` is the labels in their braces, or the rest of the name.
  void sample(auto value, std::string_view suffix = {}) {
    text_ += format("{}{} {}\n", name_, suffix, +value);
  }

  std::string take() { return std::move(text_); }

 private:
  std::string name_;
  std::string text_;
};

std::string process_label(const supervise::Process& process) {
  std::string label = "process=\"";
  for (const char letter : process.spec().name) {  // A name has no control characters.
    if (letter == '"' || letter == '\\') label += '\\';
    label += letter;
  }
  return label + '"';
}

void for_each_process(Exposition& out, const Supervisor& supervisor, const auto& value_of) {
  for (const supervise::Process* process : supervisor.processes()) {
    out.sample(value_of(*process), format("{{{}}}", process_label(*process)));
  }
}

void add_processes(Exposition& out, const Supervisor& supervisor) {
  using supervise::State;
  out.family("process_state", "1 for the state that the process is in.");
  for (const supervise::Process* process : supervisor.processes()) {
    for (const State state : {State::idle, State::running, State::stopping, State::failed}) {
      out.sample(process->status().state == state,
                 format("{{{},state=\"{}\"}}", process_label(*process), name_of(state)));
    }
  }
  out.family("process_ready", "Whether the process has a child that is ready.");
  for_each_process(out, supervisor, [](const auto& process) { return process.status().ready; });
  out.family("process_restarts_total", "Children spawned to replace another.");
  for_each_process(out, supervisor, [](const auto& process) { return process.status().restarts; });
  out.family("process_replicas", "Copies that are wanted.");
  for_each_process(out, supervisor, [](const auto& process) { return process.status().copies; });
  out.family("process_replicas_ready", "Copies that are ready.");
  for_each_process(out, supervisor, [](const supervise::Process& process) {
    return std::ranges::count_if(process.copies(),
                                 [](const auto* copy) { return copy->ready && !copy->standby; });
  });
  out.family("process_requests_waiting", "Requests that wait for a child.");
  for_each_process(out, supervisor,
                   [&](const auto& process) { return requests_waiting(supervisor, process); });
}

/// By copy, so that a counter falls only when its own child is replaced.
void add_usage(Exposition& out, const Supervisor& supervisor) {
  std::map<std::string, os::Usage> usages;
  for (supervise::Process* process : supervisor.processes()) {
    const auto trees = process->trees();
    for (const supervise::ReplicaStatus* copy : process->copies()) {
      if (!copy->pid || copy->standby || !trees.contains(*copy->pid)) continue;
      usages[format(R"({{{},replica="{}"}})", process_label(*process), copy->copy)] =
          os::usage_of(trees.at(*copy->pid));
    }
  }
  out.family("process_cpu_seconds_total", "CPU time of the present child and its descendants.");
  for (const auto& [labels, usage] : usages) out.sample(usage.cpu_seconds, labels);
  out.family("process_memory_bytes", "Resident memory of the present child and its descendants.");
  for (const auto& [labels, usage] : usages) out.sample(usage.memory_bytes, labels);
}

void add_otlp(Exposition& out, const otlp::Client& client) {
  const otlp::Health& health = client.health();
  out.family("otlp_up", "0 if the latest request failed.").sample(health.last_error.empty());
  out.family("otlp_request_failures_total", "Requests that failed.").sample(health.failures);
  out.family("otlp_lines_sent_total", "Lines that the receiver has taken.").sample(health.lines_sent);
  out.family("otlp_lines_waiting", "Lines still to be sent.").sample(client.waiting());
  out.family("otlp_lines_dropped_total", "Lines lost to a full store, or refused by the receiver.")
      .sample(health.lines_dropped);
}

void add_schedules(Exposition& out, const Supervisor& supervisor) {
  using supervise::ScheduleStatus;
  const auto add = [&](const char* name, const char* help, std::uint64_t ScheduleStatus::* figure) {
    out.family(name, help);
    for (const supervise::Process* process : supervisor.processes()) {
      if (process->schedule())
        out.sample(process->schedule()->*figure, format("{{{}}}", process_label(*process)));
    }
  };
  add("schedule_next_run_timestamp_seconds", "When the next run is due.", &ScheduleStatus::next_at);
  add("schedule_last_success_timestamp_seconds", "When a run last succeeded, or 0.",
      &ScheduleStatus::last_success_at);
  add("schedule_skipped_total", "Times at which the last run was not over.", &ScheduleStatus::skipped);
}

void add_core(Exposition& out, const Supervisor& supervisor, const core::Client& core) {
  const core::Health& health = core.health();
  out.family("core_up", "Whether the latest beat succeeded.").sample(health.reachable);
  out.family("core_beat_failures_total", "Beats that failed.").sample(health.failures);
  out.family("core_beat_duration_seconds", "How long beats took, failed ones too.", "summary");
  out.sample(to_seconds(health.latency_sum), "_sum");
  out.sample(health.beats, "_count");

  const auto add = [&](const char* name, const char* help, std::uint64_t core::ProcessHealth::* count) {
    out.family(name, help);
    for_each_process(out, supervisor, [&](const auto& process) { return core.health_of(process).*count; });
  };
  using core::ProcessHealth;
  add("core_lines_sent_total", "Lines that Core has taken.", &ProcessHealth::lines_sent);
  add("core_lines_waiting", "Lines still to be sent.", &ProcessHealth::lines_waiting);
  add("core_lines_dropped_total", "Lines lost to a full queue, or refused by Core.",
      &ProcessHealth::lines_dropped);
  add("core_runs_waiting", "Runs that Core has yet to open an execution for.", &ProcessHealth::runs_waiting);
  add("core_runs_dropped_total", "Runs of which Core will get no record.", &ProcessHealth::runs_dropped);
}

void add_pinboard(Exposition& out, const pinboard::Health& health) {
  out.family("pinboard_registered", "Whether there is a session with a good lease.")
      .sample(health.registered);
  out.family("pinboard_lease_age_seconds", "Time since the lease was last renewed.");
  if (health.lease_age) out.sample(to_seconds(*health.lease_age));
  out.family("pinboard_draining", "Whether new ids are turned away.")
      .sample(health.draining || health.operator_drain);
  out.family("pinboard_renews_by_registering", "Whether the server refuses the renewal call.")
      .sample(health.renews_by_registering);
  out.family("pinboard_ids", "Ids held.").sample(health.ids);
  out.family("pinboard_evictions_total", "Ids evicted.").sample(health.evictions);
  out.family("pinboard_registrations_total", "Sessions opened.").sample(health.registrations);
  out.family("pinboard_call_failures_total", "Registrations and renewals that failed.")
      .sample(health.failed_calls);

  out.family("proxy_connections", "Open connections to the advertised port.")
      .sample(health.proxy.connections_open);
  out.family("proxy_connections_accepted_total", "Connections accepted.")
      .sample(health.proxy.connections_accepted);
  out.family("proxy_requests_total", "Requests received.").sample(health.proxy.requests);
  out.family("proxy_refusals_total", "Malformed, oversized or silent requests.").sample(health.proxy.refused);
}

}  // namespace

std::string metrics(const Supervisor& supervisor) {
  Exposition out;
  out.family("build_info", "Pillion's version.").sample(1, format("{{version=\"{}\"}}", version()));
  add_processes(out, supervisor);
  add_usage(out, supervisor);
  add_schedules(out, supervisor);
  if (supervisor.otlp) add_otlp(out, *supervisor.otlp);
  if (supervisor.core) add_core(out, supervisor, *supervisor.core);
  if (supervisor.pinboard) add_pinboard(out, supervisor.pinboard->health());
  return out.take();
}

}  // namespace pillion::control
