#include "config/dotenv.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "config/limits.hpp"
#include "config/text_file.hpp"

namespace pillion::config {
namespace {

/// The longest variable name at the start of the text, in which `extra` characters may follow the first.
std::string_view leading_name(std::string_view text, std::string_view extra = {}) {
  if (text.empty() || (std::isalpha(static_cast<unsigned char>(text[0])) == 0 && text[0] != '_')) return {};
  const auto* end = std::ranges::find_if(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '_' && !extra.contains(letter);
  });
  return {text.begin(), end};
}

class DotenvReader {
 public:
  DotenvReader(std::string_view text, const Environment& outer) : rest_(text), outer_(outer) {}

  Dotenv read(const std::string& file, Problems& problems) {
    for (unsigned line = 1; !rest_.empty();) {
      const std::string_view before = rest_;
      if (const auto outcome = read_entry(line); !outcome)
        problems.add({file, line}, outcome.error().message);
      if (room_ == 0) break;
      take_line(rest_);
      line += static_cast<unsigned>(std::count(before.begin(), before.end() - rest_.size(), '\n'));
    }
    return std::move(variables_);
  }

 private:
  /// Stops somewhere in the entry's last line.
  Result<> read_entry(unsigned line) {
    skip_blanks();
    if (at_end_of_entry()) return {};
    std::string_view name = take_name();
    if (name == "export" && !rest_.starts_with('=')) name = take_name();
    if (name.empty() || !rest_.starts_with('=')) {
      return fail(R"(write NAME=VALUE, with a name of letters, digits and "_", or begin a comment with "#")");
    }
    rest_.remove_prefix(1);
    auto value = take_value();
    if (!value) return std::unexpected(value.error());
    variables_[std::string(name)] = {std::move(*value), line};
    return {};
  }

  Result<std::string> take_value() {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    skip_blanks();
    if (!rest_.starts_with('"') && !rest_.starts_with('\'')) {
      return expand(trim(line.substr(0, std::min(line.find(" #"), line.find("\t#")))), false);
    }
    const char quote = rest_[0];
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != quote) end += quote == '"' && rest_[end] == '\\' ? 2 : 1;
    if (end >= rest_.size()) return fail("the quote that opens this value is never closed; add a {}", quote);
    const std::string_view inside = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    skip_blanks();
    if (!at_end_of_entry())
      return fail("text follows the closing quote; put the whole value in one pair of quotes");
    return quote == '"' ? expand(inside, true) : std::string(inside);
  }

  Result<std::string> expand(std::string_view text, bool quoted) {
    std::string value;
    while (!text.empty()) {
      const auto piece = text[0] == '$' ? take_reference(text) : take_character(text, quoted);
      if (!piece) return std::unexpected(piece.error());
      room_ -= std::min(room_, piece->size());
      if (room_ == 0) return fail("the values expand past the limit of {} MiB", limits::expanded_bytes >> 20);
      value += *piece;
    }
    return value;
  }

  static std::string_view take_character(std::string_view& text, bool quoted) {
    const std::string_view written = quoted ? "$\"\\nrt" : "$";
    constexpr std::string_view meant = "$\"\\\n\r\t";
    const std::size_t escape =
        text[0] == '\\' && text.size() > 1 ? written.find(text[1]) : std::string_view::npos;
    const bool escaped = escape != std::string_view::npos;
    const std::string_view character = escaped ? meant.substr(escape, 1) : text.substr(0, 1);
    text.remove_prefix(escaped ? 2 : 1);
    return character;
  }

  Result<std::string_view> take_reference(std::string_view& text) const {
    if (!text.starts_with("${")) {
      // A bare "$" is more often part of a password than a reference to nothing.
      const std::string_view written = text.substr(0, 1 + leading_name(text.substr(1)).size());
      text.remove_prefix(written.size());
      return look_up(written.substr(1)).value_or(written);
    }
    const std::size_t close = text.find('}');
    const std::string_view inside = text.substr(2, close - 2);
    const std::string_view name = leading_name(inside);
    const std::string_view fallback = inside.substr(name.size());
    if (close == std::string_view::npos || name.empty() || fallback.contains("${") ||
        (!fallback.empty() && !fallback.starts_with(":-"))) {
      return fail("write a reference as ${{NAME}} or ${{NAME:-default}}, or put the value in single quotes");
    }
    text.remove_prefix(close + 1);
    const std::string_view value = look_up(name).value_or("");
    return value.empty() && !fallback.empty() ? fallback.substr(2) : value;
  }

  std::optional<std::string_view> look_up(std::string_view name) const {
    if (const auto own = variables_.find(name); own != variables_.end()) return own->second.value;
    if (const auto inherited = outer_.find(name); inherited != outer_.end()) return inherited->second;
    return std::nullopt;
  }

  std::string_view take_name() {
    const std::string_view name = leading_name(rest_, ".-");
    rest_.remove_prefix(name.size());
    skip_blanks();
    return name;
  }

  void skip_blanks() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size())); }
  bool at_end_of_entry() const { return rest_.empty() || rest_[0] == '\n' || rest_[0] == '#'; }

  std::string_view rest_;
  const Environment& outer_;
  Dotenv variables_;
  std::size_t room_ = limits::expanded_bytes + 1;
};

}  // namespace

Dotenv parse_dotenv(std::string_view text, const std::string& file, const Environment& outer,
                    Problems& problems) {
  return DotenvReader(text, outer).read(file, problems);
}

}  // namespace pillion::config
