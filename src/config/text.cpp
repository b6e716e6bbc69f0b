#include "config/text.hpp"

#include <algorithm>
#include <cctype>

#include "base/file.hpp"
#include "base/text.hpp"
#include "config/limits.hpp"

namespace pillion::config {

Result<std::string> plain_text(std::string_view bytes) {
  if (bytes.contains('\0'))
    return fail("holds NUL bytes, as UTF-16 and binary files do; save it as UTF-8 text");
  while (bytes.starts_with(byte_order_mark)) bytes.remove_prefix(byte_order_mark.size());
  std::string text;
  text.reserve(bytes.size());
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (!bytes.substr(at).starts_with("\r\n")) text += bytes[at] == '\r' ? '\n' : bytes[at];
  }
  return text;
}

Result<std::string> read_text_file(const std::string& path) {
  const auto bytes = read_file(path, limits::file_bytes);
  if (bytes) return plain_text(*bytes);
  if (bytes.error().code == EFBIG)
    return fail("is larger than the limit of {} MiB", limits::file_bytes >> 20);
  return fail_errno("cannot be read", bytes.error().code);
}

std::string_view take_bytes(std::string_view& rest, std::size_t count) {
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(taken.size());
  return taken;
}

std::string_view take_line(std::string_view& rest) {
  const std::string_view line = take_bytes(rest, rest.find('\n'));
  take_bytes(rest, 1);
  return line;
}

std::string_view leading_word(std::string_view text, std::string_view marks) {
  const auto belongs = [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || marks.contains(letter);
  };
  return {text.begin(), std::ranges::find_if_not(text, belongs)};
}

std::string_view leading_identifier(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) != 0 ? ""
                                                                                 : leading_word(text, "_");
}

}  // namespace pillion::config
