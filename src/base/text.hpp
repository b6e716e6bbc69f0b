#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pillion {

/// What some editors put at the start of a UTF-8 file.
inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// Without leading and trailing ASCII white space.
std::string_view trim(std::string_view text);

/// The non-empty pieces between separators.
std::vector<std::string_view> split(std::string_view text, char separator);

/// Whether `word` is one of `words`, which are separated by spaces.
bool is_listed(std::string_view word, std::string_view words);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

std::string lower_case(std::string_view text);

bool equal_ignoring_case(std::string_view left, std::string_view right);

/// Whether `pattern` is this name, or fits it as a shell's pattern would. As in supervisorctl, "group:" is
/// "group:*", and a name with no group is its own.
bool matches_name(const std::string& pattern, const std::string& name);

/// Valid UTF-8 on one line, with control characters as \xNN: safe to show whoever wrote it.
std::string printable(std::string_view text);

/// `printable`, cut to about `limit` bytes: for quoting a server's reply in a message.
std::string excerpt(std::string_view text, std::size_t limit = 200);

/// Every byte but letters, digits and "-._~" as %XX: safe as a URL segment.
std::string percent_encode(std::string_view text);

/// Appends the text with each %XX undone. A malformed escape is copied as it is, and makes the result false.
bool append_percent_decoded(std::string& to, std::string_view text);

/// Undoes %XX. Nothing if an escape is malformed.
std::optional<std::string> percent_decode(std::string_view text);

/// The same in every release and build (FNV-1a), for names that two Pillions must agree on.
std::uint64_t stable_hash(std::string_view text);

/// "1 line", "2 lines".
std::string counted(std::uint64_t count, std::string_view noun);

/// The whole text as a number, or nothing.
template <typename Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace pillion
