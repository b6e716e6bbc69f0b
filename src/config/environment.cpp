#include "config/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "config/load.hpp"
#include "config/setting.hpp"
#include "os/pid.hpp"

namespace pillion::config {
namespace {

bool any_global_setting(const auto& matches) {
  return std::ranges::any_of(sections(), [&](const Section& section) {
    return !section.per_process && std::ranges::any_of(section.settings, matches);
  });
}

}  // namespace

Environment current_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos)
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return environment;
}

std::string_view variable(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found == environment.end() ? std::string_view() : found->second;
}

bool is_nested(const Environment& environment) { return environment.contains(os::marker_variable); }

bool is_secret_variable(std::string_view name) {
  return !name.empty() &&
         any_global_setting([&](const Setting& setting) { return setting.secret_variable == name; });
}

bool is_private_variable(std::string_view name) {
  for (const std::string_view from_systemd :
       {"NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", "LISTEN_FDS", "LISTEN_PID", "LISTEN_PIDFDID",
        "LISTEN_FDNAMES", "CREDENTIALS_DIRECTORY"}) {
    if (name == from_systemd) return true;
  }
  // A Pillion among the children would take this one's socket, ports and state directory.
  return is_secret_variable(name) || any_global_setting([&](const Setting& setting) {
           return setting.variable == name &&
                  (name.starts_with("PILLION_") || !setting.secret_variable.empty());
         });
}

bool has_credentials_for_children(const Environment& environment) {
  const std::string_view directory = variable(environment, "CREDENTIALS_DIRECTORY");
  if (directory.empty()) return false;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    // Kubernetes keeps "..data" and the like beside a Secret's files.
    if (name.starts_with("..")) continue;
    if (!any_global_setting([&](const Setting& setting) { return setting.credential == name; })) return true;
  }
  return false;
}

}  // namespace pillion::config
