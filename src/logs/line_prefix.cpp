#include "logs/line_prefix.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace pillion::logs {
namespace {

constexpr std::size_t longest_prefix = 200;

/// The kinds of byte, as bits.
namespace kind {
constexpr unsigned gap = 1, digit = 2, upper = 4, lower = 8, joiner = 16, equals = 32, quote = 64,
                   other = 128;
}

constexpr auto kinds = [] {
  std::array<std::uint8_t, 256> table{};
  const auto set = [&](std::string_view bytes, unsigned bit) {
    for (const char byte : bytes) table[static_cast<unsigned char>(byte)] = static_cast<std::uint8_t>(bit);
  };
  for (std::size_t byte = 0; byte < table.size(); ++byte)
    table[byte] = byte < 0x80 ? kind::other : kind::lower;
  set(" \t[]()|:,/", kind::gap);
  set("0123456789", kind::digit);
  set("ABCDEFGHIJKLMNOPQRSTUVWXYZ", kind::upper);
  set("abcdefghijklmnopqrstuvwxyz", kind::lower);
  set("._@", kind::joiner);
  set("=", kind::equals);
  set("\"'", kind::quote);
  return table;
}();

unsigned kind_of(char byte) { return kinds[static_cast<unsigned char>(byte)]; }

/// Takes a logfmt value, and gives it without its quotes.
std::string_view take_value(std::string_view& rest) {
  const bool is_quoted = rest.starts_with('"');
  const std::size_t start = is_quoted ? 1 : 0;
  std::size_t end = start;
  while (end < rest.size() && rest[end] != (is_quoted ? '"' : ' '))
    end += is_quoted && rest[end] == '\\' ? 2 : 1;
  const std::string_view value = rest.substr(start, end - start);
  rest.remove_prefix(std::min(rest.find_first_not_of(' ', end + start), rest.size()));
  return value;
}

std::optional<Level> level_in_pairs(std::string_view rest) {
  for (;;) {
    const auto* end = std::ranges::find_if(rest, [](char byte) { return byte == '=' || byte == ' '; });
    if (end == rest.end() || *end != '=') return std::nullopt;
    const std::string_view key(rest.begin(), end);
    rest.remove_prefix(key.size() + 1);
    const std::string_view value = take_value(rest);
    if (key == "level") return level_named(value);
  }
}

class PrefixReader {
 public:
  explicit PrefixReader(std::string_view line)
      : rest_(line), unread_(line.size() - std::min(line.size(), longest_prefix)) {}

  Declaration read() {
    while (take_word()) {
      const bool is_letters = (kinds_ & ~(kind::upper | kind::lower)) == 0;
      if (const auto level = is_letters ? level_named(word_) : std::nullopt; level && declares(*level))
        return {level, rest_.starts_with(":  ")};
      if (depth_ > 0) continue;
      if (const auto level = level_within_word()) return {level};
      if (kinds_ == kind::upper && rest_.starts_with(":  "))
        return {.adds_to_report = is_listed(word_, "DETAIL HINT QUERY CONTEXT STATEMENT LOCATION")};
      if ((kinds_ & kind::equals) != 0 && !is_in_doubt_ && !has_had_pairs_) {
        if (const auto level = level_in_pairs({word_.begin(), rest_.end()})) return {level};
        has_had_pairs_ = true;
      }
      if (is_part_of_prefix()) continue;
      // After a time, one word may be a logger's name, or the first of the prose.
      if (is_in_doubt_ || !has_had_number_ || (kinds_ & kind::quote) != 0) break;
      is_in_doubt_ = true;
    }
    return {};
  }

 private:
  bool take_word() {
    follows_number_ = (kinds_ & kind::digit) != 0;
    has_had_number_ = has_had_number_ || follows_number_;
    const char* at = rest_.begin();
    for (; at != rest_.end() && kind_of(*at) == kind::gap; ++at) {
      before_ = *at;
      depth_ += before_ == '[' || before_ == '(' ? 1 : 0;
      depth_ -= depth_ > 0 && (before_ == ']' || before_ == ')') ? 1 : 0;
    }
    const char* start = at;
    const char* limit = rest_.end() - unread_;
    unsigned seen = 0;
    for (; at < limit && kind_of(*at) != kind::gap; ++at) seen |= kind_of(*at);
    kinds_ = seen;
    word_ = {start, at};
    rest_ = {at, rest_.end()};
    return !word_.empty() && (at < limit || unread_ == 0);
  }

  /// The first byte after the word that is not a space.
  char next_mark() const {
    const std::size_t at = rest_.find_first_not_of(' ');
    return at == std::string_view::npos ? ' ' : rest_[at];
  }

  /// Whether the word, which names this level, stands as a logger would put it.
  bool declares(Level level) const {
    if (before_ == '/' || rest_.starts_with('(') || (is_in_doubt_ && level >= Level::error)) return false;
    if (has_had_pairs_) return rest_.starts_with(":  ");  // PostgreSQL's prefix may have pairs.
    if (kinds_ == kind::upper) return word_ != "LOG" || rest_.starts_with(':');
    if (depth_ > 0) return (before_ == '[' || before_ == ':') && next_mark() == ']';
    if (is_in_doubt_) return false;
    return rest_.starts_with(": ") || (before_ == '\t' && rest_.starts_with('\t'));
  }

  /// glog's "W0102 09:10:55", Monolog's "production.ERROR: ", and "app.py:3: DeprecationWarning: ".
  std::optional<Level> level_within_word() const {
    using enum Level;
    if (!has_had_number_) {
      const bool is_glog =
          word_.size() == 5 && parse_integer<unsigned>(word_.substr(1)) && rest_.find(':') == 3;
      const std::size_t letter = is_glog ? std::string_view("IWEF").find(word_[0]) : std::string_view::npos;
      return letter < 4 ? std::optional(std::array{info, warning, error, fatal}[letter]) : std::nullopt;
    }
    if (is_in_doubt_ || has_had_pairs_ || !rest_.starts_with(": ")) return std::nullopt;
    if (word_.ends_with("Warning")) return warning;
    return (kinds_ & kind::joiner) == 0 ? std::nullopt : level_named(word_.substr(word_.rfind('.') + 1));
  }

  bool is_part_of_prefix() const {
    if ((kinds_ & kind::quote) != 0) return false;
    if (before_ == '/') return true;  // A path.
    // Such as "django.ImproperlyConfigured: DEBUG is on", which ends a traceback.
    const bool is_name = (kind_of(word_[0]) & (kind::upper | kind::lower)) != 0;
    if (is_name && !has_had_number_ && rest_.starts_with(": ") && !rest_.starts_with(": [")) return false;
    if ((kinds_ & (kind::digit | kind::equals)) != 0 || (kinds_ & (kind::upper | kind::lower)) == 0)
      return true;
    if ((kinds_ & kind::joiner) != 0) return !word_.ends_with('.');
    const bool is_zone = kinds_ == kind::upper && follows_number_ && word_.size() <= 4;
    const bool ends_like_a_name = rest_.starts_with(" - ") || rest_.starts_with(" | ") ||
                                  rest_.starts_with("  ") || rest_.starts_with(": [") ||
                                  rest_.starts_with('[') || rest_.starts_with(", [");
    return is_zone || ends_like_a_name ||
           (word_.size() == 3 && kind_of(word_[0]) == kind::upper && is_listed(word_, dates));
  }

  static constexpr std::string_view dates =
      "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun";

  std::string_view rest_;
  std::size_t unread_;  ///< How many bytes lie beyond any prefix.
  std::string_view word_;
  unsigned kinds_ = 0;  ///< Of the word's bytes.
  char before_ = ' ';
  unsigned depth_ = 0;  ///< In brackets.
  bool follows_number_ = false;
  bool has_had_number_ = false;
  bool has_had_pairs_ = false;
  bool is_in_doubt_ = false;
};

}  // namespace

Declaration read_prefix(std::string_view line) {
  // An indented line is part of something else, such as a traceback.
  return line.starts_with("  ") || line.starts_with('\t') ? Declaration{} : PrefixReader(line).read();
}

}  // namespace pillion::logs
