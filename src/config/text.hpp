#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

/// What the readers of files, references and scripts have in common.
namespace pillion::config {

/// The text with no byte order mark and with "\n" at the ends of its lines. Fails for UTF-16 and binary data.
Result<std::string> plain_text(std::string_view bytes);

/// A file of settings, through `plain_text`. An error does not name the file.
Result<std::string> read_text_file(const std::string& path);

/// Takes up to `count` bytes off `rest`, and returns them.
std::string_view take_bytes(std::string_view& rest, std::size_t count);

/// Takes the first line off `rest`, and returns it without its newline.
std::string_view take_line(std::string_view& rest);

/// The ASCII letters, digits and `marks` that the text begins with.
std::string_view leading_word(std::string_view text, std::string_view marks);

inline bool is_word(std::string_view text, std::string_view marks) {
  return leading_word(text, marks) == text;
}

/// The name of a shell variable that the text begins with. Empty if there is none.
std::string_view leading_identifier(std::string_view text);

}  // namespace pillion::config
