#include "config/dotenv.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "config/environment.hpp"
#include "config/expand.hpp"
#include "config/limits.hpp"
#include "config/text.hpp"
#include "config/typography.hpp"

namespace pillion::config {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// The last two are a no-break space, and the byte order mark of a file that was appended.
constexpr auto dotenv_blanks = std::to_array<std::string_view>({" ", "\t", "\u00A0", "\uFEFF"});

std::string_view after_blanks(std::string_view text) {
  for (;;) {
    const auto* blank = std::ranges::find_if(dotenv_blanks, [&](auto one) { return text.starts_with(one); });
    if (blank == dotenv_blanks.end()) return text;
    text.remove_prefix(blank->size());
  }
}

std::string_view before_blanks(std::string_view text) {
  for (;;) {
    const auto* blank = std::ranges::find_if(dotenv_blanks, [&](auto one) { return text.ends_with(one); });
    if (blank == dotenv_blanks.end()) return text;
    text.remove_suffix(blank->size());
  }
}

/// Whether nothing but blanks and a comment is left of the line.
bool ends_entry(std::string_view text) {
  text = after_blanks(text);
  return text.empty() || text[0] == '\n' || text[0] == '#';
}

/// The position of the next quote like the one that opens the text.
std::size_t next_quote(std::string_view text, bool backslash_escapes) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != text[0]) at += backslash_escapes && text[at] == '\\' ? 2 : 1;
  return at < text.size() ? at : nowhere;
}

/// The position of the quote that closes the value and ends the entry.
std::size_t closing_quote(std::string_view text) {
  const auto closes = [&](std::size_t at) { return at != nowhere && ends_entry(text.substr(at + 1)); };
  if (const std::size_t at = next_quote(text, text[0] == '"'); closes(at)) return at;

  // foreman and Node take the quotes off the ends of a line, whatever is between: "{"a":"#fff"}", "C:\dir\".
  const std::string_view line = text.substr(0, text.find('\n'));
  for (std::size_t at = line.find(text[0], 1); at != nowhere; at = line.find(text[0], at + 1)) {
    if (closes(at) && !line.substr(at + 1).starts_with('#')) return at;
  }
  const std::size_t unescaped = next_quote(text, true);
  return closes(unescaped) ? unescaped : nowhere;
}

/// The text from its first "$$" that has no backslash before it. Empty if there is none.
std::string_view from_double_dollar(std::string_view text) {
  std::size_t at = text.find("$$");
  while (at != nowhere && at > 0 && text[at - 1] == '\\') at = text.find("$$", at + 1);
  return text.substr(std::min(at, text.size()));
}

class DotenvReader {
 public:
  DotenvReader(std::string_view text, const std::string& file, const Environment& outer, Problems& problems)
      : rest_(text), outer_(outer), problems_(problems), origin_{file, 1} {}

  Dotenv read() {
    while (!rest_.empty() && room_ > 0) {
      const std::string_view before = rest_;
      if (const auto outcome = read_entry(); !outcome) problems_.add(origin_, outcome.error().message);
      take_line(rest_);
      origin_.line += static_cast<unsigned>(std::count(before.begin(), before.end() - rest_.size(), '\n'));
    }
    return std::move(variables_);
  }

 private:
  /// Stops somewhere in the entry's last line.
  Result<> read_entry() {
    if (ends_entry(rest_)) return {};
    std::string_view name = take_name();
    if (name == "export" && !at_separator()) name = take_name();
    if (!name.empty() && ends_entry(rest_)) {
      inherit(name);
      return {};
    }
    if (name.empty() || !at_separator()) {
      if (const auto odd = odd_character_at(rest_)) return fail("the name holds {}", *odd);
      return fail(R"(write NAME=VALUE, with a name of letters, digits and "_", or begin a comment with "#")");
    }
    rest_.remove_prefix(1);
    auto value = take_value();
    if (!value) return std::unexpected(value.error());
    variables_[std::string(name)] = {std::move(value->value), origin_.line, std::move(value->secret)};
    return {};
  }

  /// A name alone on its line. It is never quoted, since it may be the second half of a value.
  void inherit(std::string_view name) {
    const auto inherited = outer_.find(name);
    if (inherited == outer_.end() || is_private_variable(name)) {
      warn(
          "the line has no \"=\" and names no variable that a child inherits, so it sets nothing; "
          "write NAME=VALUE, or remove it");
      return;
    }
    Assignment& assignment = variables_[inherited->first];
    if (assignment.line != 0 && assignment.value != inherited->second) {
      warn(
          format("a name alone takes the environment's value, as in Compose, where foreman and Node's dotenv "
                 "keep that of line {}; remove one of the two",
                 assignment.line));
    }
    assignment = {inherited->second, origin_.line};
  }

  Result<Expanded> take_value() {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    rest_ = after_blanks(rest_);
    if (rest_.starts_with('"') || rest_.starts_with('\'')) return take_quoted();
    if (rest_.starts_with('`')) {
      if (const auto inside = take_lines_in_backticks()) return Expanded{std::string(*inside)};
    }
    const std::string_view text = line.substr(0, std::min(line.find(" #"), line.find("\t#")));
    if (text.contains("\\$")) {
      warn(
          "the backslash before $ stays, as in foreman and Node's dotenv, where a shell drops it; "
          "write the value that you mean in single quotes");
    }
    return expanded(trim(before_blanks(after_blanks(text))), Syntax::unquoted);
  }

  Result<Expanded> take_quoted() {
    const char quote = rest_[0];
    const std::size_t close = closing_quote(rest_);
    if (close == nowhere) {
      const std::size_t next = next_quote(rest_, quote == '"');
      if (next == nowhere) return fail("the quote that opens this value is never closed; add a {}", quote);
      rest_.remove_prefix(next);
      return fail("text follows the closing quote; put the whole value in one pair of quotes");
    }
    const std::string_view inside = take_inside(close);
    if (quote == '"') return expanded(inside, Syntax::double_quoted);
    if (inside.contains("\\'")) {
      warn(
          "the backslash before ' stays, as in foreman and Node's dotenv, where Compose drops it; "
          "write the value that you mean in double quotes");
    }
    return Expanded{std::string(inside)};
  }

  /// Only Node's dotenv takes backticks for quotes. The others can read them on one line, as text.
  std::optional<std::string_view> take_lines_in_backticks() {
    const std::size_t close = closing_quote(rest_);
    if (close == nowhere) return std::nullopt;
    if (close < rest_.find('\n')) {
      warn(
          "the backticks stay, as in foreman and Compose, where Node's dotenv drops them, and nothing is "
          "executed; write the value that you mean in single quotes");
      return std::nullopt;
    }
    warn(
        "the backticks quote several lines, as in Node's dotenv, where foreman and Compose read each line "
        "apart; use single quotes");
    return take_inside(close);
  }

  std::string_view take_inside(std::size_t close) {
    return take_bytes(rest_, close + 1).substr(1, close - 1);
  }

  Result<Expanded> expanded(std::string_view text, Syntax syntax) {
    const std::string_view dollars = from_double_dollar(text);
    if (dollars.starts_with("$${")) {
      warn(
          "$${ gives ${, as in Compose, where foreman and Node's dotenv keep each $; "
          "write the value that you mean in single quotes");
    } else if (!dollars.empty()) {
      warn("$$ is not one $, as it is in Compose; write the value that you mean in single quotes");
    }
    return expand(text, syntax, [this](std::string_view name) { return look_up(name); }, room_);
  }

  std::optional<ExpandedView> look_up(std::string_view name) const {
    if (const auto own = variables_.find(name); own != variables_.end())
      return view_of_variable(name, own->second.value, own->second.secret);
    if (const auto inherited = outer_.find(name); inherited != outer_.end())
      return view_of_variable(name, inherited->second);
    return std::nullopt;
  }

  std::string_view take_name() {
    rest_ = after_blanks(rest_);
    const std::string_view name = leading_word(rest_, "_.-[]");
    // A line such as "[section]" or "-----END KEY-----" is not a variable.
    if (name.starts_with('[') || name.starts_with('-')) return {};
    rest_ = after_blanks(rest_.substr(name.size()));
    return name;
  }

  bool at_separator() const { return rest_.starts_with('=') || rest_.starts_with(": "); }
  void warn(std::string_view message) { problems_.warn(origin_, message); }

  std::string_view rest_;
  const Environment& outer_;
  Problems& problems_;
  Origin origin_;  ///< The first line of the entry that is being read.
  Dotenv variables_;
  std::size_t room_ = limits::expanded_bytes + 1;
};

}  // namespace

Dotenv parse_dotenv(std::string_view text, const std::string& file, const Environment& outer,
                    Problems& problems) {
  return DotenvReader(text, file, outer, problems).read();
}

}  // namespace pillion::config
