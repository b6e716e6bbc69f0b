#pragma once

#include <map>
#include <string>
#include <string_view>

#include "config/problems.hpp"

/// The reader of a supervisord.conf. Its parts are in the order of meson.build.
namespace pillion::config::supervisord {

struct Entry {
  std::string text{};  ///< Not expanded. Continuation lines follow a newline each.
  Origin origin{};
};

struct IniSection {
  Origin origin{};
  std::map<std::string, Entry, std::less<>> entries{};  ///< By key, in lower case.
};

/// By name. Sections of one name are one, in which the later entry for a key wins.
using Ini = std::map<std::string, IniSection, std::less<>>;

/// The section whose entries stand in for those that any other lacks.
inline constexpr std::string_view default_section = "DEFAULT";

/// Adds the plain text of one file, as Python's configparser reads it for supervisord.
void parse_ini(std::string_view text, const std::string& file, Ini& ini, Problems& problems);

}  // namespace pillion::config::supervisord
