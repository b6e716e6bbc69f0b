#include "config/load.hpp"

#include <utility>

#include "base/file.hpp"
#include "base/text.hpp"
#include "config/environment.hpp"
#include "config/parse.hpp"
#include "config/steps.hpp"

namespace pillion::config {
namespace {

void divide_environment(const Request& request, const Sources& sources, Config& config) {
  const auto note_secret = [&](std::string_view name, std::string_view value) {
    if (!trim(value).empty() && is_secret_variable(name)) config.secrets.emplace_back(trim(value));
  };
  for (const auto& [name, value] : request.environment) {
    const bool is_shared =
        name == "CREDENTIALS_DIRECTORY" && has_credentials_for_children(request.environment);
    if (is_private_variable(name) && !is_shared) {
      note_secret(name, value);
    } else {
      config.child_environment.emplace_hint(config.child_environment.end(), name, value);
    }
  }
  for (const auto& [name, assignment] : sources.dotenv) note_secret(name, assignment.value);
}

/// Before they are read, so that no later change goes unnoticed.
void stamp_env_files(const Sources& sources, Config& config) {
  for (const ProcessValues& process : sources.processes) {
    const auto written = process.values.find("env_file");
    std::vector<std::string> paths;
    if (written != process.values.end()) paths = parse::paths(written->second).value_or(paths);
    if (sources.is_procfile()) paths.push_back(sources.folder + "/.env");
    for (const std::string& path : paths) {
      const auto [file, is_new] = config.env_files.try_emplace(path);
      if (is_new) file->second.stamp = file_stamp(path);
      file->second.processes.push_back(process.name);
    }
  }
}

}  // namespace

Result<Config> load(const Request& request, Missing missing) {
  Problems problems;
  const Sources sources = gather(request, scope::of(request.mode), problems);
  if (!sources.file_was_read) return std::unexpected(problems.error());

  Draft draft;
  Config& config = draft.config;
  config.mode = request.mode;
  config.file = sources.file;
  config.console = request.mode == Mode::up ? Console::prefix : Console::raw;
  read_values(sources.globals, false, draft, problems);
  config.drain_timeout = draft.pinboard.drain_timeout;
  divide_environment(request, sources, config);
  stamp_env_files(sources, config);
  config.processes = resolve_processes(request, sources, config.secrets, problems);
  resolve_scale(request, config, problems);
  check_order(config.processes, sources.processes, problems);
  default_places(request, sources, draft);
  resolve_servers(request, sources, draft, problems);
  check_commands(config, sources.processes, problems);
  check_ports(config, sources, missing != Missing::ignored, problems);
  if (missing != Missing::ignored)
    check_machine(config, sources.processes, missing == Missing::warning, problems);
  if ((config.mode == Mode::sidecar || config.mode == Mode::shim) && !sources.globals.contains("link")) {
    problems.add({}, "name the directory that the sidecar and its shims share, with --link or PILLION_LINK");
  }
  keep_only_chosen(request, config, problems);
  if (problems.count() > 0) return std::unexpected(problems.error());
  std::ranges::copy(problems.warnings(), std::back_inserter(config.warnings));
  return std::move(config);
}

}  // namespace pillion::config
