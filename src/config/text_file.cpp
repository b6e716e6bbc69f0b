#include "config/text_file.hpp"

#include <algorithm>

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

std::string_view take_line(std::string_view& rest) {
  const std::string_view line = rest.substr(0, rest.find('\n'));
  rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  return line;
}

}  // namespace pillion::config
