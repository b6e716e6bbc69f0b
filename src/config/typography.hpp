#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/config.hpp"

/// The characters that a word processor or a web page puts in place of typed ones. Each function gives the
/// character's name and the cure, as in "a no-break space (U+00A0); type a plain space".
namespace pillion::config {

/// For an invisible character, a curly quote or a long dash at the start of the text.
std::optional<std::string> odd_character_at(std::string_view text);

/// For the first invisible character or curly quote anywhere in the text.
std::optional<std::string> odd_character_in(std::string_view text);

/// For the first that is surely a slip. None is in quotes, in a comment or in an argument that is data.
std::optional<std::string> slip_in(const Command& command);

}  // namespace pillion::config
