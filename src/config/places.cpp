#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/file.hpp"
#include "base/text.hpp"
#include "config/environment.hpp"
#include "config/load.hpp"
#include "config/names.hpp"
#include "config/paths.hpp"
#include "config/project.hpp"
#include "config/steps.hpp"
#include "os/pid.hpp"

namespace pillion::config {
namespace {

std::string socket_in(const std::string& directory) {
  return directory.empty() ? "" : absolute_path("pillion.sock", directory);
}

/// `below` in Pillion's part of the XDG state directory. Empty if there is none.
std::string xdg_state_path(const Environment& environment, const std::string& below) {
  const std::string_view state = variable(environment, "XDG_STATE_HOME");
  if (state.starts_with('/')) return absolute_path("pillion/" + below, state);
  const std::string_view home = variable(environment, "HOME");
  return home.starts_with('/') ? absolute_path(".local/state/pillion/" + below, home) : "";
}

/// That of the shipped unit which reads its file from this folder: pillion@NAME's, or else pillion's.
std::string unit_runtime_dir(const std::string& folder) {
  return parent_directory(folder) == "/etc/pillion" ? format("/run/pillion-{}", base_name(folder))
                                                    : "/run/pillion";
}

/// Where Pillion's files go in a state directory: in a folder of their own, if it is somebody else's too.
std::string own_part_of(const std::string& directory, const std::string& unit_directory) {
  const std::string folder = absolute_path(own_folder, directory);
  const bool is_units = directory == unit_directory ||
                        (file_exists(directory) && file_identity(directory) == file_identity(unit_directory));
  const bool holds_others_state = file_exists(directory + "/state.json") &&
                                  !file_exists(directory + "/format") && !file_exists(directory + "/lock");
  return is_units || holds_others_state || file_exists(folder + "/format") ? folder : directory;
}

/// Call once `config.state_dir` is all that does not depend on the name.
std::string name_project(const Request& request, const Sources& sources, bool under_unit, Config& config) {
  const bool has_own_state_dir = sources.globals.contains("state_dir") || !config.state_dir.empty();
  const auto has_state_as = [&](const std::string& name) {
    if (!has_own_state_dir) return file_exists(xdg_state_path(request.environment, path_segment(name)));
    const std::string& own = config.state_dir;
    return !own.empty() && (worker_kept_in(own) == name ||
                            (base_name(own) == own_folder && worker_kept_in(parent_directory(own)) == name));
  };
  const std::string register_dir = under_unit ? "" : xdg_state_path(request.environment, ".projects");
  std::string name = project_name(sources.folder, register_dir, has_own_state_dir, has_state_as);
  if (!register_dir.empty()) config.register_entry = format("{}/{}", register_dir, path_segment(name));
  return name;
}

/// A wrapped command has a state directory only for what it may owe Core or OTLP, or for the times of its
/// schedule.
void default_state_of_run(const Request& request, bool may_owe_runs, Draft& draft) {
  Config& config = draft.config;
  const Process& process = config.processes.front();
  const bool has_otlp = draft.otlp.url != Url{};
  if (!may_owe_runs && !has_otlp && process.schedule.empty()) return;
  // One for each server, so that a try against another does not take what this one is owed. Without a Core
  // nothing keeps two scheduled commands from getting one name by default.
  const std::string words = request.flags.contains("name") ? "" : join(process.command.argv, " ");
  const std::string receiver = format("{} {}", draft.otlp.url.text(), draft.otlp.headers_file);
  std::string owner = format("{} {}", absolute_path("."), process.schedule.empty() ? receiver : words);
  if (may_owe_runs) owner = draft.core.url.text();
  const std::string name = format("{}.{:x}", draft.core.worker_name, stable_hash(owner));
  config.state_dir = xdg_state_path(request.environment, path_segment(name));
  config.state_dir_is_default = config.state_dir_is_minimal = true;
  if (config.state_dir.empty() && (may_owe_runs || process.catch_up)) {
    config.warnings.push_back(
        format("there is no $HOME for a state directory, so a run that {} is lost; set --state-dir",
               may_owe_runs ? "Core misses" : "is missed"));
  } else if (config.state_dir.empty() && has_otlp) {
    config.warnings.emplace_back(
        "there is no $HOME for a state directory, so lines that are unsent at the exit are lost; set "
        "--state-dir");
  }
}

}  // namespace

void default_places(const Request& request, const Sources& sources, Draft& draft) {
  Config& config = draft.config;
  if (request.mode == Mode::shim) return;

  // The unit's directories belong to the outermost Pillion. Of several, it takes the first.
  const auto from_unit = [&](std::string_view name) {
    const auto paths = split(variable(request.environment, name), ':');
    return paths.empty() || is_nested(request.environment) ? "" : absolute_path(paths.front());
  };
  const std::string unit_state = from_unit("STATE_DIRECTORY");
  const bool has_state_dir = sources.globals.contains("state_dir");
  if (!has_state_dir) config.state_dir = unit_state;
  if (!config.state_dir.empty()) config.state_dir = own_part_of(config.state_dir, unit_state);

  std::string& worker = draft.core.worker_name;
  if (worker.empty() && request.mode == Mode::up)
    worker = name_project(request, sources, !unit_state.empty(), config);
  if (worker.empty() && request.mode == Mode::run)
    worker = format("{}@{}", config.processes.front().name, host_name());
  if (worker.empty()) worker = host_name();

  if (!has_state_dir && !unit_state.empty()) {
    // A unit's script may wrap several commands at once, and only one can have the directory.
    config.state_dir_is_default = request.mode == Mode::run;
  } else if (!has_state_dir && request.mode == Mode::up) {
    config.state_dir = xdg_state_path(request.environment, path_segment(worker));
    config.state_dir_is_default = true;
  }
  if (!sources.globals.contains("socket")) {
    const std::string unit = from_unit("RUNTIME_DIRECTORY");
    config.socket = socket_in(unit.empty() ? config.state_dir : unit);
  }
  const bool may_owe_runs =
      sources.globals.contains("core.url") && !draft.core.operator_user.empty() && draft.core_enabled;
  if (!has_state_dir && unit_state.empty() && request.mode == Mode::run)
    default_state_of_run(request, may_owe_runs, draft);
  // The socket's place may come from a flag, or from another terminal's variables.
  if (request.mode == Mode::up && from_unit("RUNTIME_DIRECTORY").empty()) {
    config.signpost =
        xdg_state_path(request.environment, format(".running/{:x}", stable_hash(sources.folder)));
  }
}

Result<Location> locate(const Flags& flags, const Environment& environment, const std::string& file) {
  Request request{.flags = flags, .environment = environment, .file = file, .needs_file = false};
  Problems in_files;
  Problems problems;
  const Sources sources = gather(request, scope::control, in_files);
  Draft draft{.config = {.mode = Mode::up}};
  for (const auto& [key, value] : sources.globals) {
    read_values({{key, value}}, false, draft, value.source >= Source::variable ? problems : in_files);
  }
  if (problems.count() > 0) return std::unexpected(problems.error());

  // A child that asks means the Pillion above it.
  request.environment.erase(os::marker_variable);
  default_places(request, sources, draft);
  Location location{.state_dir = draft.config.state_dir};
  if (std::error_code ignored; !file.empty() && !std::filesystem::is_directory(file, ignored))
    location.file_name = base_name(file);
  const auto add = [&](const std::string& socket) {
    if (!socket.empty() && std::ranges::count(location.sockets, socket) == 0)
      location.sockets.push_back(socket);
  };
  const auto named = [&](std::string_view key) {
    return sources.globals.contains(key) && sources.globals.at(key).source >= Source::variable;
  };
  if (!named("socket") && !named("state_dir") && !named("core.worker_name") &&
      !draft.config.signpost.empty()) {
    if (::access(draft.config.signpost.c_str(), F_OK) == 0) add(draft.config.signpost);
    location.file = sources.file;
  }
  add(draft.config.socket);
  // Files that are still to be moved into Pillion's own folder are read where they are.
  if (const std::string above = parent_directory(location.state_dir);
      base_name(location.state_dir) == own_folder && !file_exists(location.state_dir + "/format") &&
      file_exists(above + "/format")) {
    location.state_dir = above;
  }
  if (sources.globals.contains("socket")) return location;
  add(socket_in(location.state_dir));
  if (!named("state_dir")) add(socket_in(unit_runtime_dir(sources.folder)));
  return location;
}

}  // namespace pillion::config
