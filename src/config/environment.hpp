#pragma once

#include <string_view>

#include "config/config.hpp"

namespace pillion::config {

/// Empty if it is unset.
std::string_view variable(const Environment& environment, std::string_view name);

/// Whether this Pillion is itself a descendant of one, whose directories and Core URL it has inherited.
bool is_nested(const Environment& environment);

/// Whether the variable holds one of Pillion's secrets.
bool is_secret_variable(std::string_view name);

/// Whether the variable is meant for this Pillion alone, and so is kept from children.
bool is_private_variable(std::string_view name);

/// Whether $CREDENTIALS_DIRECTORY holds anything but Pillion's own secrets, so that children need its name.
bool has_credentials_for_children(const Environment& environment);

}  // namespace pillion::config
