#include "logs/text.hpp"

#include <utf8.h>

#include <algorithm>

namespace pillion::logs {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80; }

/// In valid UTF-8.
std::size_t find_high_control(std::string_view text) {
  std::size_t at = text.find('\xc2');
  while (at != std::string_view::npos && static_cast<unsigned char>(text[at + 1]) >= 0xa0) {
    at = text.find('\xc2', at + 2);
  }
  return at;
}

}  // namespace

bool is_sound(std::string_view stretch) {
  return utf8::is_valid(stretch) && find_high_control(stretch) == std::string_view::npos;
}

void repair(std::string& stretch) {
  if (is_sound(stretch)) return;
  const std::string valid = utf8::replace_invalid(stretch);
  stretch.clear();
  for (std::string_view rest = valid; !rest.empty();) {
    const std::string_view kept = rest.substr(0, find_high_control(rest));
    stretch += kept;
    rest.remove_prefix(std::min(kept.size() + 2, rest.size()));
  }
}

std::size_t character_start(std::string_view text, std::size_t at) {
  const std::size_t lowest = at - std::min<std::size_t>(at, 3);
  while (at > lowest && at < text.size() && continues_character(text[at])) --at;
  return at;
}

std::size_t whole_characters(std::string_view text) {
  if (text.empty()) return 0;
  const std::size_t last = character_start(text, text.size() - 1);
  const std::size_t needed = std::countl_one(static_cast<unsigned char>(text[last]));
  return last + needed > text.size() ? last : text.size();
}

}  // namespace pillion::logs
