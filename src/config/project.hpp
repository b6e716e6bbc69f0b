#pragma once

#include <functional>
#include <string>

/// A project is the path by which the user named its folder, links included. Its name is the folder's, and
/// a register of the names in use, one symbolic link each, keeps two projects from sharing one.
namespace pillion::config {

struct ProjectQuery {
  std::string folder;
  std::string register_dir;  ///< Empty for none.
  /// Whether the project's state directory, given this worker name, holds that worker's state already.
  std::function<bool(const std::string&)> has_state_as;
  bool has_own_state_dir;  ///< It does not follow from the name.
};

/// The default worker name: "shop@host", or "shop-1a2b3c@host" if another project has that. Changes nothing.
std::string project_name(const ProjectQuery& query);

enum class Registered {
  now,
  unchanged,   ///< It was there already, or there is no register.
  by_another,  ///< Another project has taken the name since the configuration was read.
};

/// Makes `entry`, which is a Config's `register_entry`, a link to the folder of `file`.
Registered register_project(const std::string& file, const std::string& entry);

}  // namespace pillion::config
