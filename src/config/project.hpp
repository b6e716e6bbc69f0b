#pragma once

#include <functional>
#include <optional>
#include <string>

/// A project is the path by which the user named its folder, links included. Its name is the folder's, and
/// a register of the names in use, one symbolic link each, keeps two projects from sharing one.
namespace pillion::config {

/// The default worker name: "shop@host", or "shop-1a2b3c@host" if another project has that. Changes nothing.
/// `register_dir` is empty for none. `has_state_as` says whether the project's state directory, given a
/// worker name, holds that worker's state already. An own state directory is one that does not follow from
/// the name.
std::string project_name(const std::string& folder, const std::string& register_dir, bool has_own_state_dir,
                         const std::function<bool(const std::string&)>& has_state_as);

/// The worker whose state is in this directory. Nothing if there is none that can be read.
std::optional<std::string> worker_kept_in(const std::string& state_dir);

enum class Registered {
  now,
  unchanged,   ///< It was there already, or there is no register.
  by_another,  ///< Another project has taken the name since the configuration was read.
};

/// Makes `entry`, which is a Config's `register_entry`, a link to the folder of `file`.
Registered register_project(const std::string& file, const std::string& entry);

}  // namespace pillion::config
