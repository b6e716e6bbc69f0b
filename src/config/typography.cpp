#include "config/typography.hpp"

#include <utf8.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace pillion::config {
namespace {

enum class Look { space, nothing, quote, dash };

struct OddRange {
  char32_t first;
  char32_t last;
  Look look;
  std::string_view name;
};

constexpr auto odd_ranges = std::to_array<OddRange>({
    {0x00A0, 0x00A0, Look::space, "a no-break space"},
    {0x00AD, 0x00AD, Look::nothing, "a soft hyphen"},
    {0x2000, 0x200A, Look::space, "a typographic space"},
    {0x200B, 0x200D, Look::nothing, "a zero-width character"},
    {0x200E, 0x200F, Look::nothing, "an invisible direction mark"},
    {0x2010, 0x2015, Look::dash, "a typographic dash"},
    {0x2018, 0x201F, Look::quote, "curly quotes"},
    {0x2028, 0x2029, Look::space, "a Unicode line break"},
    {0x202A, 0x202E, Look::nothing, "an invisible direction mark"},
    {0x202F, 0x202F, Look::space, "a narrow no-break space"},
    {0x205F, 0x205F, Look::space, "a typographic space"},
    {0x2060, 0x2064, Look::nothing, "a zero-width character"},
    {0x2066, 0x2069, Look::nothing, "an invisible direction mark"},
    {0x2212, 0x2212, Look::dash, "a minus sign"},
    {0x3000, 0x3000, Look::space, "a full-width space"},
    {0xFEFF, 0xFEFF, Look::nothing, "a byte order mark"},
});

struct OddCharacter {
  char32_t code;
  std::size_t bytes;
  const OddRange* range;

  bool is_invisible() const { return range->look == Look::space || range->look == Look::nothing; }

  std::string text() const {
    constexpr auto cures = std::to_array<std::string_view>(
        {"type a plain space", "delete it", "type straight ones", "type - or --"});
    return format("{} (U+{:04X}); {}", range->name, static_cast<unsigned>(code),
                  cures.at(static_cast<std::size_t>(range->look)));
  }
};

bool is_ascii(char byte) { return static_cast<unsigned char>(byte) < 0x80; }

std::optional<OddCharacter> odd_at(std::string_view text) {
  if (text.empty() || is_ascii(text[0])) return std::nullopt;
  const std::string_view head = text.substr(0, 4);
  if (utf8::find_invalid(head.begin(), head.end()) == head.begin()) return std::nullopt;
  const auto* end = head.begin();
  const char32_t code = utf8::unchecked::next(end);
  const auto* range = std::ranges::find_if(
      odd_ranges, [&](const OddRange& one) { return one.first <= code && code <= one.last; });
  if (range == odd_ranges.end()) return std::nullopt;
  return OddCharacter{code, static_cast<std::size_t>(end - head.begin()), range};
}

/// Judges the character at this position of text that is not quoted.
std::optional<std::string> slip_at(std::string_view text, std::size_t at) {
  const auto odd = odd_at(text.substr(at));
  if (!odd) return std::nullopt;
  const char before = at == 0 ? ' ' : text[at - 1];
  const char after = at + odd->bytes < text.size() ? text[at + odd->bytes] : ' ';
  const bool begins_word = std::isspace(static_cast<unsigned char>(before)) != 0;
  // Emoji and several scripts have invisible characters inside words, and prose has apostrophes and dashes.
  bool is_slip = is_ascii(before) || is_ascii(after);
  if (odd->range->look == Look::quote) is_slip = begins_word || before == '=';
  if (odd->range->look == Look::dash)
    is_slip = begins_word && (after == '-' || std::isalpha(static_cast<unsigned char>(after)) != 0);
  return is_slip ? std::optional(odd->text()) : std::nullopt;
}

/// Walks over the parts of a shell script that are not quoted.
class UnquotedText {
 public:
  explicit UnquotedText(std::string_view script) : script_(script) {}

  std::optional<std::string> first_slip() {
    for (; at_ < script_.size(); ++at_) {
      if (open_.ends_with('"')) {
        step_in_double_quotes();
      } else if (auto slip = slip_at(script_, at_)) {
        return slip;
      } else {
        step();
      }
    }
    return std::nullopt;
  }

 private:
  void step() {
    const char letter = script_[at_];
    const bool begins_word = at_ == 0 || std::string_view(" \t\n;&|(").contains(script_[at_ - 1]);
    if (letter == '\\') ++at_;
    if (letter == '\'') skip_to('\'');
    if (letter == '"' || letter == '(') open_ += letter;
    if (letter == ')' && !open_.empty()) open_.pop_back();
    // From a here-document on, any line may be data.
    if (letter == '<' && script_.substr(at_).starts_with("<<")) at_ = script_.size();
    if (letter == '#' && begins_word) skip_to('\n');
  }

  void step_in_double_quotes() {
    const std::string_view rest = script_.substr(at_);
    if (rest.starts_with('\\')) ++at_;
    if (rest.starts_with('"')) open_.pop_back();
    if (rest.starts_with('`')) skip_to('`');
    if (rest.starts_with("${")) skip_to('}');
    if (rest.starts_with("$(")) open_ += script_[++at_];
  }

  void skip_to(char end) { at_ = std::min(script_.find(end, at_ + 1), script_.size()); }

  std::string_view script_;
  std::size_t at_ = 0;
  std::string open_;  ///< The double quotes and parentheses that are not yet closed.
};

/// The script of a string command, or of an array such as ["bash", "-c", "..."].
std::optional<std::string_view> script_of(const Command& command) {
  if (command.argv.size() < 3 || command.argv[1] != "-c") return std::nullopt;
  if (!is_listed(base_name(command.argv[0]), "sh bash dash")) return std::nullopt;
  return command.argv[2];
}

/// In an array each item is quoted, so only a program's name and an option's are known not to be data.
std::optional<std::string> slip_in_item(std::string_view item, bool is_program) {
  const bool is_option = item.starts_with("--");
  if (!is_program && !is_option) return std::nullopt;
  if (is_option) item = item.substr(0, item.find_first_of("= "));
  for (std::size_t at = 0; at < item.size(); ++at) {
    const auto odd = odd_at(item.substr(at));
    if (!odd || !odd->is_invisible()) continue;
    if (auto slip = slip_at(item, at)) return slip;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> odd_character_at(std::string_view text) {
  const auto odd = odd_at(text);
  return odd ? std::optional(odd->text()) : std::nullopt;
}

std::optional<std::string> odd_character_in(std::string_view text) {
  for (; !text.empty(); text.remove_prefix(1)) {
    if (const auto odd = odd_at(text); odd && odd->range->look != Look::dash) return odd->text();
  }
  return std::nullopt;
}

std::optional<std::string> typo_in(const Command& command) {
  if (const auto script = script_of(command)) {
    const auto slip = UnquotedText(*script).first_slip();
    return slip ? std::optional(*slip + ", or put the text in quotes if it is meant") : std::nullopt;
  }
  for (const std::string& item : command.argv) {
    if (auto slip = slip_in_item(item, &item == &command.argv.front())) return slip;
  }
  return std::nullopt;
}

}  // namespace pillion::config
