#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/config.hpp"

/// The characters that a word processor or a web page puts in place of typed ones. Each function gives the
/// character's name and what to type instead, as in "a no-break space (U+00A0); type a plain space".
namespace pillion::config {

/// For an invisible character, a curly quote or a long dash at the start of the text.
std::optional<std::string> odd_character_at(std::string_view text);

/// For the first invisible character or curly quote anywhere in the text.
std::optional<std::string> odd_character_in(std::string_view text);

/// For the first that is surely a mistake. Those in quotes, comments and arguments that are data may be
/// meant.
std::optional<std::string> typo_in(const Command& command);

}  // namespace pillion::config
