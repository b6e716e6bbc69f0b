#include "config/headers.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "config/text.hpp"

namespace pillion::config {
namespace {

std::string_view without_quotes(std::string_view text) {
  const bool is_quoted =
      text.size() > 1 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return is_quoted ? trim(text.substr(1, text.size() - 2)) : text;
}

Result<Headers::value_type> parse_header(std::string_view line) {
  const std::string_view name = leading_word(line, "!#$%&'*+-.^_`|~");
  const std::string_view rest = trim(line.substr(name.size()));
  if (name.empty() || !rest.starts_with('='))
    return fail("write it as NAME=VALUE, such as Authorization=Bearer KEY");
  if (is_listed(lower_case(name),
                "host connection content-type content-length content-encoding transfer-encoding"))
    return fail("Pillion sets this header itself; remove it");
  const std::string_view value = without_quotes(trim(rest.substr(1)));
  if (value.empty()) return fail("the header has no value");
  if (!std::ranges::all_of(value, [](char letter) { return letter >= ' ' && letter <= '~'; }))
    return fail(
        "the value has a character that is not printable ASCII, perhaps an invisible one; type it again");
  return Headers::value_type(name, value);
}

}  // namespace

Result<Headers> read_headers(const std::string& path) {
  constexpr std::size_t most_bytes = 65536;
  const auto text = read_text_file(path);
  if (!text) return fail("the file {}", text.error().message);
  if (text->size() > most_bytes)
    return fail("the file is larger than the limit of {} KiB", most_bytes / 1024);
  Headers headers;
  std::string_view rest = *text;
  for (unsigned number = 1; !rest.empty(); ++number) {
    const std::string_view line = trim(take_line(rest));
    if (line.empty() || line.starts_with('#')) continue;
    auto header = parse_header(line);
    if (!header) return fail("line {} of the file: {}", number, header.error().message);
    headers.push_back(std::move(*header));
  }
  if (headers.empty()) return fail("the file has no header; write one NAME=VALUE to a line");
  return headers;
}

std::vector<std::string> secrets_in(const Headers& headers) {
  constexpr std::size_t shortest = 8;
  std::vector<std::string> secrets;
  for (const auto& [name, value] : headers) {
    for (const std::string& text : {value, value.substr(value.rfind(' ') + 1)}) {
      if (text.size() >= shortest) secrets.push_back(text);
    }
  }
  return secrets;
}

}  // namespace pillion::config
