#include <algorithm>
#include <array>
#include <vector>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "cli/control_client.hpp"
#include "cli/output.hpp"
#include "cli/status_rows.hpp"
#include "core/health.hpp"

namespace pillion::cli {
namespace {

using Row = std::array<std::string, 8>;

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

std::string otlp_line(const json::Value& otlp) {
  const std::string error = text_at(otlp, "error");
  std::string text = format("OTLP      {}: {}", text_at(otlp, "url"), error.empty() ? "" : error + "; ");
  text += counted(count_at(otlp, "lines_sent"), "line") + " sent";
  for (const char* fate : {"waiting", "dropped"}) {
    if (const std::int64_t count = count_at(otlp, format("lines_{}", fate)); count > 0)
      text += format("; {} {}", count, fate);
  }
  return text + '\n';
}

std::string status_table(const json::Value& status, std::span<const json::Value> processes) {
  std::vector<Row> rows{{"NAME", "STATE", "PID", "UPTIME", "RESTARTS", "MEMORY", "CPU", "NOTE"}};
  for (const StatusRow& row : rows_of(processes, true)) {
    const std::string cpu =
        row.cpu_seconds ? format_duration(std::chrono::round<Duration>(*row.cpu_seconds * 1.0s)) : "-";
    rows.push_back({row.name, row.state, row.pid, row.uptime, row.restarts, row.memory, cpu, row.note});
  }
  std::string footer = flag_at(status, "shutting_down") ? "Pillion is shutting down\n" : "";
  if (const json::Value* core = server_in(status, "core")) footer += core_lines(*core, processes);
  if (const json::Value* pinboard = server_in(status, "pinboard")) footer += pinboard_lines(*pinboard);
  if (const json::Value* otlp = server_in(status, "otlp")) footer += otlp_line(*otlp);
  return lay_out(rows) + (footer.empty() ? "" : '\n' + footer);
}

}  // namespace

int status_command(const Arguments& arguments) {
  constexpr int not_well = 3;  // As an init script's `status` has it.
  const std::string query = query_for(arguments.operands, arguments.value("all") == "true");
  const auto pillion = ControlClient::find(arguments);
  if (!pillion)
    return complain(pillion.error(), !query.empty() && pillion.error().code == ENOENT ? not_well : 1);
  const auto text = pillion->get("/status?" + query);
  if (!text) return complain(text.error());
  const auto status = json::parse(*text);
  const auto processes = status ? json::array_at(*status, "processes") : std::nullopt;
  if (!processes) return complain({"the answer on the socket is not a Pillion's"});
  if (const int failure =
          print(arguments.value("json") == "true" ? *text : status_table(*status, *processes));
      failure != 0)
    return failure;
  return query.empty() || flag_at(*status, "ok") ? 0 : not_well;
}

}  // namespace pillion::cli
