#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace pillion::config {

/// The text with no byte order mark and with "\n" at the ends of its lines. Fails for UTF-16 and binary data.
Result<std::string> plain_text(std::string_view bytes);

/// A file of settings, through `plain_text`. An error does not name the file.
Result<std::string> read_text_file(const std::string& path);

/// Takes the first line off `rest`, and returns it without its newline.
std::string_view take_line(std::string_view& rest);

}  // namespace pillion::config
