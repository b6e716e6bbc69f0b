#include "cli/status_rows.hpp"

#include "base/text.hpp"
#include "base/time.hpp"

namespace pillion::cli {
namespace {

void add_schedule(const json::Value& process, bool with_next_run, std::vector<std::string>& remarks) {
  const json::Value* schedule = json::find(process, "schedule");
  if (!schedule) return;
  if (with_next_run) remarks.push_back("next at " + text_at(*schedule, "next"));
  if (const std::string time = text_at(*schedule, "last_success");
      !time.empty() && json::integer_at(process, "exit_code") != 0)
    remarks.push_back("last succeeded at " + time);
  if (const std::int64_t skipped = count_at(*schedule, "skipped"); skipped > 0)
    remarks.push_back(counted(skipped, "run") + " skipped");
}

std::string remarks_on(const json::Value& process, bool with_next_run) {
  std::vector<std::string> remarks;
  const std::string phase = text_at(process, "phase");
  const std::string stopper = text_at(process, "stopped_by");
  if (phase == "alive" && !flag_at(process, "ready") && text_at(process, "detail").empty())
    remarks.emplace_back("not ready");
  if (const std::int64_t crashes = count_at(process, "crashes"); crashes > 0)
    remarks.push_back(format("just restarted, after crashing {}", counted(crashes, "time")));
  if (flag_at(process, "standby")) remarks.emplace_back("to take over");
  if (phase == "draining") remarks.emplace_back("draining");
  if (phase == "terminating" && stopper.empty()) remarks.emplace_back("ending");
  if (stopper == "core") remarks.emplace_back("stopped from Core");
  if (stopper == "cli") remarks.emplace_back("stopped by `pillion stop`");
  if (const std::string detail = text_at(process, "detail"); !detail.empty()) remarks.push_back(detail);
  if (json::find(process, "retry_in_seconds"))
    remarks.push_back("retry in " + duration_at(process, "retry_in_seconds"));
  add_schedule(process, with_next_run, remarks);
  if (remarks.empty() && phase == "idle" && !json::find(process, "schedule"))
    remarks.emplace_back("waiting for a start");
  if (const std::string error = text_at(process, "restart_error"); !error.empty() && phase == "alive")
    remarks.push_back("the last restart halted: " + error);
  if (const std::string address = text_at(process, "expose"); !address.empty())
    remarks.push_back("on " + address);
  if (const std::int64_t waiting = count_at(process, "requests_waiting"); waiting > 0)
    remarks.push_back(counted(waiting, "request") + " waiting");
  if (flag_at(process, "lines_stay_local")) remarks.emplace_back("lines stay local");
  return join(remarks, "; ");
}

StatusRow row_of(const json::Value& process, std::size_t position, bool with_next_run) {
  const auto pid = json::integer_at(process, "pid");
  const auto memory = json::number_at(process, "memory_bytes");
  const json::Value* schedule = json::find(process, "schedule");
  return {.process = position,
          .name = text_at(process, "name"),
          .state = text_at(process, json::find(process, "condition") ? "condition" : "state"),
          .is_ready = flag_at(process, "ready"),
          .pid = pid ? std::to_string(*pid) : "-",
          .uptime = duration_at(process, "uptime_seconds"),
          .restarts = std::to_string(count_at(process, "restarts")),
          .memory = memory ? format("{:.1f} MiB", *memory / (1024 * 1024)) : "-",
          .cpu_seconds = json::number_at(process, "cpu_seconds"),
          .next_run = schedule ? text_at(*schedule, "next") : "",
          .note = remarks_on(process, with_next_run)};
}

}  // namespace

std::string text_at(const json::Value& object, std::string_view key) {
  return printable(json::string_at(object, key).value_or(""));
}

bool flag_at(const json::Value& object, std::string_view key) {
  return json::bool_at(object, key).value_or(false);
}

std::int64_t count_at(const json::Value& object, std::string_view key) {
  return json::integer_at(object, key).value_or(0);
}

std::string duration_at(const json::Value& object, std::string_view key) {
  const auto seconds = json::number_at(object, key);
  return seconds ? format_duration(std::chrono::round<Duration>(*seconds * 1.0s)) : "-";
}

const json::Value* server_in(const json::Value& status, std::string_view key) {
  const json::Value* server = json::find(status, key);
  return server != nullptr && server->IsObject() ? server : nullptr;
}

std::vector<StatusRow> rows_of(std::span<const json::Value> processes, bool with_next_run) {
  std::vector<StatusRow> rows;
  for (std::size_t at = 0; at < processes.size(); ++at) {
    rows.push_back(row_of(processes[at], at, with_next_run));
    const auto copies = json::array_at(processes[at], "replicas").value_or(std::span<const json::Value>());
    if (copies.size() < 2) continue;
    const std::string name = rows.back().name;
    rows.back().pid = rows.back().uptime = "-";
    for (const json::Value& copy : copies) {
      StatusRow& row = rows.emplace_back(row_of(copy, at, with_next_run));
      row.is_copy = true;
      row.name = format("{}.{}", name, count_at(copy, "number"));
      row.restarts = "-";
    }
  }
  return rows;
}

}  // namespace pillion::cli
