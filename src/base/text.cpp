#include "base/text.hpp"

#include <utf8.h>

#include <fnmatch.h>
#include <algorithm>
#include <cctype>

#include "base/format.hpp"

namespace pillion {
namespace {

char lower_letter(char letter) { return static_cast<char>(std::tolower(static_cast<unsigned char>(letter))); }

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view space = " \t\r\n\v\f";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find(separator));
    if (!piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
  }
  return pieces;
}

bool is_listed(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, ' '), word) > 0;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), lower_letter);
  return lower;
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, lower_letter, lower_letter);
}

bool matches_name(const std::string& pattern, const std::string& name) {
  if (pattern == name || ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0) return true;
  if (!pattern.contains(':')) return false;
  const std::string in_group = name.contains(':') ? name : format("{0}:{0}", name);
  return ::fnmatch((pattern.ends_with(':') ? pattern + '*' : pattern).c_str(), in_group.c_str(), 0) == 0;
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const char letter : utf8::replace_invalid(text)) {
    const auto byte = static_cast<unsigned char>(letter);
    // A terminal obeys U+0080 to U+009F too.
    const bool is_high_control = byte < 0xa0 && shown.ends_with('\xc2');
    if (is_high_control) shown.pop_back();
    if (byte < 0x20 || byte == 0x7f || is_high_control) {
      shown += format("\\x{:02x}", byte);
    } else {
      shown += letter;
    }
  }
  return shown;
}

std::string excerpt(std::string_view text, std::size_t limit) {
  text = trim(text);
  return printable(text.substr(0, limit)) + (text.size() > limit ? "..." : "");
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isalnum(byte) != 0 || std::string_view("-._~").contains(letter)) {
      encoded += letter;
    } else {
      encoded += format("%{:02X}", byte);
    }
  }
  return encoded;
}

bool append_percent_decoded(std::string& to, std::string_view text) {
  bool well_formed = true;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool escape = text[at] == '%';
    const auto byte = escape && at + 2 < text.size()
                          ? parse_integer<unsigned char>(text.substr(at + 1, 2), 16)
                          : std::nullopt;
    to += byte ? static_cast<char>(*byte) : text[at];
    if (byte) at += 2;
    if (escape && !byte) well_formed = false;
  }
  return well_formed;
}

std::optional<std::string> percent_decode(std::string_view text) {
  std::string decoded;
  if (!append_percent_decoded(decoded, text)) return std::nullopt;
  return decoded;
}

std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace pillion
