#pragma once

#include <algorithm>
#include <string_view>

/// JSON written straight into room that the caller has made, for the text of each line. Each function gives
/// the end of what it wrote.
namespace pillion::json {

/// How many bytes `put_escaped` may write for one.
inline constexpr std::size_t longest_escape = std::string_view(R"(\u0000)").size();

inline char* put(char* out, std::string_view text) { return std::ranges::copy(text, out).out; }

/// The inside of a string.
char* put_escaped(char* out, std::string_view text);

}  // namespace pillion::json
