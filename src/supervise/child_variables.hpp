#pragma once

#include <optional>

#include "config/config.hpp"
#include "os/user.hpp"
#include "supervise/launcher.hpp"

namespace pillion::supervise {

/// The whole environment of a child. `user` is the one that `spec` names, if it names one.
config::Environment variables_of(const config::Process& spec, const Instance& instance,
                                 const std::optional<os::User>& user, const config::Environment& inherited);

}  // namespace pillion::supervise
