#pragma once

#include "config/config.hpp"
#include "config/document.hpp"
#include "config/supervisord/ini.hpp"

namespace pillion::config::supervisord {

/// includes.cpp: adds the files that [include] names to the `ini` of `file`, which has `bytes` itself.
/// It blocks on them. False if any is left unread for an error.
bool add_includes(const std::string& file, std::size_t bytes, Ini& ini, const Environment& environment,
                  Problems& problems);

/// reader.cpp: the settings that do what these sections would under supervisord, with its defaults.
/// The processes are in the order in which it would spawn them.
Document read_sections(const Ini& ini, const Environment& environment, bool is_for_import,
                       Problems& problems);

}  // namespace pillion::config::supervisord
