#include "config/show.hpp"

#include <cctype>
#include <cstring>

#include "base/text.hpp"
#include "calendar/zone.hpp"
#include "config/setting.hpp"
#include "config/text.hpp"

namespace pillion::config {
namespace {

template <typename Table>
std::string inline_table(const Table& table, bool hide_values) {
  std::vector<std::string> pairs;
  pairs.reserve(table.size());
  for (const auto& [key, value] : table) {
    pairs.push_back(format("{} = {}", toml_key(key), show(hide_values ? "(hidden)" : value)));
  }
  return pairs.empty() ? "" : format("{{ {} }}", join(pairs, ", "));
}

/// The lines of the settings whose keys `wanted` accepts, without `prefix`.
std::string plan_lines(const Draft& draft, bool per_process, std::string_view prefix, const auto& wanted) {
  std::string lines;
  for (const std::string_view key : file_keys(per_process)) {
    if (!key.starts_with(prefix) || !wanted(key)) continue;
    const std::string value = find_setting(key, per_process)->field.show(draft);
    if (!value.empty()) lines += format("{} = {}\n", key.substr(prefix.size()), value);
  }
  return lines;
}

std::string server_plan(const Draft& draft, std::string_view table, const SecretSource& token) {
  return format("\n[{}]\n{}{}", table, token.value.empty() ? "" : "# The token is set, and hidden.\n",
                plan_lines(draft, false, format("{}.", table), [](std::string_view) { return true; }));
}

std::string next_times(const Process& process, calendar::Time from) {
  if (process.schedule.empty()) return "";
  const calendar::Schedule schedule = calendar::parse_schedule(process.schedule).value();
  const calendar::Zone zone = calendar::Zone::named(process.timezone).value();
  std::string lines;
  std::optional<calendar::Time> time = zone.next(schedule, from);
  for (int count = 0; count < 3 && time; ++count, time = zone.next(schedule, *time))
    lines += format("# next: {}\n", zone.text_of(*time));
  return lines;
}

bool is_in_effect(const Draft& draft, std::string_view key) {
  const Process& process = draft.process;
  if (key == "stdout_max_size" || key == "stdout_backups") return draft.stdout_file.is_real();
  if (key == "stderr_max_size" || key == "stderr_backups") return draft.stderr_file.is_real();
  if (key == "ready.notify") return draft.ready_notify;
  if (key.starts_with("ready.")) return draft.ready.action.has_value();
  if (key.starts_with("live.")) return process.live.has_value();
  if (key == "overlap" || key == "catch_up") return !process.schedule.empty();
  if (key == "instances" || key == "strip_prefix") return !process.namespaces.empty();
  if (key == "replicas" || key == "replace" || key == "start_timeout") return !process.is_per_id();
  return key != "idle_timeout" || process.instances == Instances::per_id;
}

std::string process_plan(const Process& process) {
  Draft draft{.process = process,
              .ready = process.ready.value_or(Probe{}),
              .live = process.live.value_or(Probe{}),
              .ready_notify = process.ready && !process.ready->action};
  draft.process.command = process.written_command.value_or(process.command);
  for (const OutputFile& file : process.output_files)
    (file.is_for_stderr ? draft.stderr_file : draft.stdout_file) = file;
  const auto in_effect = [&](std::string_view key) { return is_in_effect(draft, key); };
  return format("\n[process.{}]\n{}", toml_key(process.name), plan_lines(draft, true, "", in_effect));
}

}  // namespace

std::string toml_key(const std::string& key) { return is_word(key, "_-") ? key : show(key); }

std::string show(const std::string& text) {
  if (text.empty()) return text;
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    const auto byte = static_cast<unsigned char>(letter);
    if (std::iscntrl(byte) == 0) {
      quoted += letter;
    } else {
      quoted += letter == '\n' ? "\\n" : format("\\u{:04x}", byte);
    }
  }
  return quoted + '"';
}

std::string show(Duration duration) {
  const std::string brief = format_duration(duration);
  return show(parse_duration(brief).value_or(-1s) == duration ? brief : format("{}ms", duration / 1ms));
}

std::string show(const Url& url) { return show(url.text()); }

std::string show(const HostPort& address) { return show(address.text()); }

std::string show(const Command& command) {
  return command.through_shell ? show(command.argv.back()) : show(command.argv);
}

std::string show(const std::map<std::string, std::string>& table) { return inline_table(table, false); }

std::string show(const Environment& variables) { return inline_table(variables, true); }

std::string show(bool truth) { return truth ? "true" : "false"; }

std::string show_signal(int number) {
  const char* name = ::sigabbrev_np(number);
  return name == nullptr ? show(number) : show(std::string(name));
}

std::string show_plan(const Config& config, std::chrono::sys_seconds from) {
  Draft draft{.core = config.core.value_or(Core{}), .pinboard = config.pinboard.value_or(Pinboard{})};
  draft.config = config;
  for (std::string* path : {&draft.config.state_dir, &draft.config.socket}) {
    if (path->empty()) *path = "none";
  }
  std::string plan = plan_lines(draft, false, "", [](std::string_view key) { return !key.contains('.'); });
  plan += config.core ? server_plan(draft, "core", config.core->token) : "\n# Core is off.\n";
  plan += config.pinboard ? server_plan(draft, "pinboard", config.pinboard->token)
                          : "\n# Pinboard is off: it needs a URL, and a process with namespaces.\n";
  if (config.otlp) {
    draft.otlp = *config.otlp;
    plan += server_plan(draft, "otlp", {});
  }
  for (Process process : config.processes) {
    if (config.scale.contains(process.name)) process.replicas = config.scale.at(process.name);
    plan += process_plan(process) + next_times(process, from);
  }
  return plan;
}

}  // namespace pillion::config
