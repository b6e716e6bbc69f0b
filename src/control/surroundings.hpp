#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/config.hpp"

namespace pillion::control {

/// What `pillion exec` needs of a process. Variables are "NAME=value", and none is a secret of Pillion's.
struct Surroundings {
  std::string dir{};
  std::string user{};  ///< Empty for Pillion's own.
  std::optional<std::uint16_t> umask{};
  std::vector<std::string> own{};  ///< These beat the user's $HOME and its like, which beat the next.
  std::vector<std::string> inherited{};
};

void fields(auto& io, Surroundings& it) {
  io("dir", it.dir)("user", it.user)("umask", it.umask)("own", it.own)("inherited", it.inherited);
}

/// `port` is 0 for the one that the settings give this copy, if any.
Surroundings surroundings_of(const config::Config& config, const config::Process& spec, unsigned copy,
                             std::uint16_t port);

}  // namespace pillion::control
