#pragma once

#include <string>
#include <string_view>

namespace pillion::config {

/// `path` as seen from `base`, or from the working directory if that is empty. Symbolic links stay in it
/// where they can: a deployment or a secret is often swapped through one.
std::string absolute_path(std::string_view path, std::string_view base = {});

/// The folder that Pillion keeps to in a state directory that a program may use too.
inline constexpr std::string_view own_folder = ".pillion";

/// One directory entry that stands for this name and no other.
std::string path_segment(std::string_view name);

}  // namespace pillion::config
