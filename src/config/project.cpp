#include "config/project.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/file.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "config/limits.hpp"
#include "config/names.hpp"
#include "config/paths.hpp"

namespace pillion::config {
namespace {

namespace fs = std::filesystem;

std::string without_links(const std::string& folder) {
  std::error_code ignored;
  return fs::weakly_canonical(folder, ignored);
}

std::string name_for(const std::string& folder, std::string_view suffix = {}) {
  const std::string name = printable(base_name(folder));
  return format("{}{}@{}", name.empty() ? "pillion" : name, suffix, host_name());
}

/// The name entered for this path, or else for another path to the same folder.
std::string registered_name(const std::string& folder, const std::string& register_dir) {
  const std::string identity = file_identity(folder);
  const std::string this_host = "@" + host_name();
  std::string by_another_path;
  std::error_code error;
  for (fs::directory_iterator entry(register_dir, error), end; !error && entry != end;
       entry.increment(error)) {
    std::string name = percent_decode(base_name(entry->path().native())).value_or("");
    if (!name.ends_with(this_host)) continue;
    const std::string entered = link_target(entry->path());
    if (entered == folder) return name;
    if (!identity.empty() && file_identity(entered) == identity) by_another_path = std::move(name);
  }
  return by_another_path;
}

}  // namespace

std::string project_name(const std::string& folder, const std::string& register_dir, bool has_own_state_dir,
                         const std::function<bool(const std::string&)>& has_state_as) {
  if (std::string name = registered_name(folder, register_dir); !name.empty()) return name;
  const auto is_free = [&](const std::string& name) {
    return register_dir.empty() || link_target(format("{}/{}", register_dir, path_segment(name))).empty();
  };
  // State from before the register is under the name of the folder that the links lead to.
  std::string plain = name_for(folder);
  for (std::string name : {name_for(without_links(folder)), plain}) {
    if ((has_own_state_dir || is_free(name)) && has_state_as(name)) return name;
  }
  if (is_free(plain)) return plain;
  return name_for(folder, format("-{:06x}", stable_hash(folder) % 0x1000000));
}

std::optional<std::string> worker_kept_in(const std::string& state_dir) {
  const auto state = json::parse(read_file(state_dir + "/state.json", limits::file_bytes).value_or(""));
  return state ? std::optional<std::string>(json::string_at(*state, "worker").value_or("")) : std::nullopt;
}

Registered register_project(const std::string& file, const std::string& entry) {
  const std::string folder = parent_directory(file);
  if (entry.empty() || !make_private_directories(parent_directory(entry))) return Registered::unchanged;
  if (::symlink(folder.c_str(), entry.c_str()) == 0) return Registered::now;
  if (errno != EEXIST) return Registered::unchanged;
  const std::string entered = link_target(entry);
  if (file_identity(entered) != file_identity(folder)) return Registered::by_another;
  // Of two paths to one folder, the one through a link goes on to the next release.
  if (entered != folder && folder != without_links(folder) && ::unlink(entry.c_str()) == 0)
    std::ignore = ::symlink(folder.c_str(), entry.c_str()) == 0;
  return Registered::unchanged;
}

}  // namespace pillion::config
