#include "config/places.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "config/environment.hpp"
#include "config/locate.hpp"
#include "config/names.hpp"
#include "config/paths.hpp"
#include "os/pid.hpp"

namespace pillion::config {
namespace {

std::string socket_in(const std::string& directory) {
  return directory.empty() ? "" : absolute_path("pillion.sock", directory);
}

std::string default_worker_name(const Config& config, const Sources& sources) {
  switch (config.mode) {
    case Mode::run: return format("{}@{}", config.processes.front().name, host_name());
    case Mode::up: {
      const std::string folder = printable(base_name(sources.folder));
      return format("{}@{}", folder.empty() ? "pillion" : folder, host_name());
    }
    case Mode::sidecar:
    case Mode::shim: break;
  }
  return host_name();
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

}  // namespace

void default_places(const Request& request, const Sources& sources, Draft& draft) {
  Config& config = draft.config;
  if (request.mode == Mode::shim) return;
  if (draft.core.worker_name.empty()) draft.core.worker_name = default_worker_name(config, sources);

  // The unit's directories belong to the outermost Pillion.
  const auto from_unit = [&](std::string_view name) {
    return is_nested(request.environment) ? "" : first_path(request.environment, name);
  };
  if (!sources.globals.contains("state_dir")) {
    if (const std::string unit = from_unit("STATE_DIRECTORY"); !unit.empty()) {
      config.state_dir = absolute_path(unit);
      // A unit's script may wrap several commands at once, and only one can have the directory.
      config.state_dir_is_default = request.mode == Mode::run;
    } else if (request.mode == Mode::up) {
      config.state_dir = xdg_state_path(request.environment, path_segment(draft.core.worker_name));
      config.state_dir_is_default = true;
    }
  }
  if (!sources.globals.contains("socket")) {
    const std::string unit = from_unit("RUNTIME_DIRECTORY");
    config.socket = socket_in(unit.empty() ? config.state_dir : unit);
  }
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
  if (sources.globals.contains("socket")) return location;
  add(socket_in(location.state_dir));
  if (!named("state_dir")) add(socket_in(unit_runtime_dir(sources.folder)));
  return location;
}

}  // namespace pillion::config
