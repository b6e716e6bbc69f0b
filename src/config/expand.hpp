#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace pillion::config {

/// Where a value was written. ${...} and $${ mean the same in each.
enum class Syntax {
  toml,           ///< A bare $NAME is text, and an unset name with no default is an error.
  unquoted,       ///< In a .env: a bare $NAME is replaced if it is set, and an unset ${NAME} is empty.
  double_quoted,  ///< Likewise, and a backslash escapes.
};

/// A variable's value, with the name of a secret's variable that went into it, if one did.
struct Expanded {
  std::string value{};
  std::string secret{};
};

/// Like an Expanded, but borrowed for the length of one `expand`.
struct ExpandedView {
  std::string_view value{};
  std::string_view secret{};
};

/// What a reference to this variable finds. `secret` names the secret's variable that went into it, if any.
ExpandedView view_of_variable(std::string_view name, std::string_view value, std::string_view secret = {});

/// Nothing if the name is unset. An error ends the expansion.
using LookUp = std::function<Result<std::optional<ExpandedView>>(std::string_view name)>;

/// Replaces ${NAME}, and ${NAME-word}, ${NAME+word} and ${NAME?message} with or without a colon. Nothing is
/// executed. Each byte made is taken from `room`, and at 0 it fails. An error holds no value.
Result<Expanded> expand(std::string_view text, Syntax syntax, const LookUp& look_up, std::size_t& room);

}  // namespace pillion::config
