#include <algorithm>
#include <array>
#include <vector>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "cli/control_client.hpp"
#include "cli/output.hpp"
#include "core/health.hpp"

namespace pillion::cli {
namespace {

using Row = std::array<std::string, 7>;
constexpr std::size_t name_column = 0, pid_column = 2, uptime_column = 3, restarts_column = 4;

std::string text_at(const json::Value& object, std::string_view key) {
  return std::string(json::string_at(object, key).value_or(""));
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

std::string remarks_on(const json::Value& process) {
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
  if (const json::Value* schedule = json::find(process, "schedule")) {
    remarks.push_back("next at " + text_at(*schedule, "next"));
    if (const std::string time = text_at(*schedule, "last_success");
        !time.empty() && json::integer_at(process, "exit_code") != 0)
      remarks.push_back("last succeeded at " + time);
    if (const std::int64_t skipped = count_at(*schedule, "skipped"); skipped > 0)
      remarks.push_back(counted(skipped, "run") + " skipped");
  }
  if (remarks.empty() && phase == "idle") remarks.emplace_back("waiting for a start");
  if (const std::string error = text_at(process, "restart_error"); !error.empty() && phase == "alive")
    remarks.push_back("the last restart halted: " + error);
  if (const std::string address = text_at(process, "expose"); !address.empty())
    remarks.push_back("on " + address);
  if (const std::int64_t waiting = count_at(process, "requests_waiting"); waiting > 0)
    remarks.push_back(counted(waiting, "request") + " waiting");
  if (flag_at(process, "lines_stay_local")) remarks.emplace_back("lines stay local");
  return join(remarks, "; ");
}

Row row_of(const json::Value& process) {
  const auto pid = json::integer_at(process, "pid");
  const auto memory = json::number_at(process, "memory_bytes");
  return {text_at(process, "name"),
          text_at(process, json::find(process, "condition") ? "condition" : "state"),
          pid ? std::to_string(*pid) : "-",
          duration_at(process, "uptime_seconds"),
          std::to_string(count_at(process, "restarts")),
          memory ? format("{:.1f} MiB", *memory / (1024 * 1024)) : "-",
          remarks_on(process)};
}

/// Several copies have a row each, below that of their process.
void add_rows(const json::Value& process, std::vector<Row>& rows) {
  rows.push_back(row_of(process));
  const auto copies = json::array_at(process, "replicas").value_or(std::span<const json::Value>());
  if (copies.size() < 2) return;
  const std::string name = rows.back()[name_column];
  rows.back()[pid_column] = rows.back()[uptime_column] = "-";
  for (const json::Value& copy : copies) {
    rows.push_back(row_of(copy));
    rows.back()[name_column] = format("{}.{}", name, count_at(copy, "number"));
    rows.back()[restarts_column] = "-";
  }
}

std::string lay_out(const std::vector<Row>& rows) {
  std::array<std::size_t, Row().size()> widths{};
  for (const Row& row : rows) {
    std::ranges::transform(row, widths, widths.begin(), [](const std::string& cell, std::size_t width) {
      return std::max(cell.size(), width);
    });
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column)
      line += format("{:{}}  ", row[column], widths[column]);
    text += format("{}\n", trim(line));
  }
  return text;
}

std::string core_lines(const json::Value& core, std::span<const json::Value> processes) {
  const auto local = [](const json::Value& process) { return flag_at(process, "lines_stay_local"); };
  const std::string error = text_at(core, "error");
  std::string health = error.empty() ? "connecting" : "unreachable: " + error;
  if (flag_at(core, "reachable")) health = "ok";
  std::string text =
      format("Core      {} as {}: {}", text_at(core, "url"), text_at(core, "worker_name"), health);
  for (const char* thing : {"run", "line"}) {
    for (const char* fate : {"waiting", "dropped"}) {
      std::int64_t count = 0;
      for (const json::Value& process : processes) count += count_at(process, format("{}s_{}", thing, fate));
      if (count > 0) text += format("; {} {}", counted(count, thing), fate);
    }
  }
  if (std::ranges::any_of(processes, local)) text += format("\n          {}", core::local_lines_advice);
  return text + '\n';
}

std::string pinboard_lines(const json::Value& pinboard) {
  std::string text =
      format("Pinboard  {}: {}; {} of {} ids", text_at(pinboard, "url"), text_at(pinboard, "phase"),
             count_at(pinboard, "ids"), count_at(pinboard, "capacity"));
  if (flag_at(pinboard, "registered")) {
    text += format("; at {}; lease renewed {} ago", text_at(pinboard, "advertised_url"),
                   duration_at(pinboard, "lease_age_seconds"));
  }
  if (flag_at(pinboard, "operator_drain")) text += "; drained by an operator";
  if (flag_at(pinboard, "renews_by_registering")) {
    text += "\n          It refuses the renewal call, so Pillion renews by registering again";
  }
  if (const std::string error = text_at(pinboard, "error"); !error.empty()) text += "\n          " + error;
  return text + '\n';
}

Result<std::string> status_table(std::string_view status_json) {
  const auto status = json::parse(status_json);
  const auto processes = status ? json::array_at(*status, "processes") : std::nullopt;
  if (!processes) return fail("the answer on the socket is not a Pillion's");

  std::vector<Row> rows{{"NAME", "STATE", "PID", "UPTIME", "RESTARTS", "MEMORY", "NOTE"}};
  for (const json::Value& process : *processes) add_rows(process, rows);
  std::string footer = flag_at(*status, "shutting_down") ? "Pillion is shutting down\n" : "";
  if (const json::Value* core = json::find(*status, "core"); core && core->IsObject()) {
    footer += core_lines(*core, *processes);
  }
  if (const json::Value* pinboard = json::find(*status, "pinboard"); pinboard && pinboard->IsObject()) {
    footer += pinboard_lines(*pinboard);
  }
  return lay_out(rows) + (footer.empty() ? "" : '\n' + footer);
}

}  // namespace

int status_command(const Arguments& arguments) {
  const auto pillion = ControlClient::find(arguments);
  if (!pillion) return complain(pillion.error());
  const auto status = pillion->get("/status");
  return print_or_complain(!status || arguments.value("json") == "true" ? status : status_table(*status));
}

}  // namespace pillion::cli
