#include "base/json_text.hpp"

namespace pillion::json {
namespace {

/// Has no branch, so that a loop over it is vectorised.
unsigned char needs_escape(unsigned char byte) {
  using Flag = unsigned char;
  return static_cast<Flag>(byte < 0x20) | static_cast<Flag>(byte == '"') | static_cast<Flag>(byte == '\\');
}

}  // namespace

char* put_escaped(char* out, std::string_view text) {
  unsigned char any = 0;
  for (const char letter : text) any |= needs_escape(letter);
  if (any == 0) return put(out, text);

  constexpr std::string_view digits = "0123456789abcdef";
  for (const char letter : text) {
    if (const auto byte = static_cast<unsigned char>(letter); byte < 0x20) {
      out = put(out, R"(\u00)");
      *out++ = digits[byte / 16];
      *out++ = digits[byte % 16];
    } else {
      *out = '\\';
      out += needs_escape(byte);
      *out++ = letter;
    }
  }
  return out;
}

}  // namespace pillion::json
