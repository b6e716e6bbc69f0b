#include "config/supervisord/pairs.hpp"

#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "config/text.hpp"

namespace pillion::config::supervisord {
namespace {

bool is_quote(char letter) { return letter == '"' || letter == '\''; }

/// Without the quotes at its ends, of either kind and however many, unless a variable gave them.
Traced unquoted(Traced value) {
  const std::size_t first_part = value.parts.empty() ? value.text.size() : value.parts.front().at;
  const std::size_t front = std::min(value.text.find_first_not_of("\"'"), first_part);
  const std::size_t parts_end = value.parts.empty() ? front : value.parts.back().at + value.parts.back().size;
  value.text.resize(std::max(value.text.find_last_not_of("\"'") + 1, parts_end));
  value.text.erase(0, front);
  for (Traced::Part& part : value.parts) part.at -= front;
  return value;
}

/// A token is a word, a text in quotes with no escapes, or any one other character.
class PairsParser {
 public:
  explicit PairsParser(const Traced& written) : text_(written.text), parts_(written.parts) {}

  Result<Pairs> parse() {
    while (const auto name = next_token(false)) {
      const auto equals = next_token(false);
      auto value = equals && equals->text == "=" ? next_token(true) : std::nullopt;
      if (!value) return refusal();
      pairs_.variables[name->text] = unquoted(std::move(*value));
      const auto separator = next_token(false);
      if (separator && separator->text != "," && separator->text != ";") pairs_.drops_text = true;
    }
    if (lacks_quote_) return refusal();
    pairs_.dissolved.insert(pairs_.dissolved.end(), parts_.begin(), parts_.end());
    return std::move(pairs_);
  }

 private:
  std::unexpected<Error> refusal() const {
    if (lacks_quote_)
      return fail(R"(a quote is not closed; a ";" or "#" after a space begins a comment even there)");
    return fail(R"(write NAME="VALUE" for each variable, with the quotes, and a comma between them)");
  }

  /// Whether a variable's value begins here.
  bool is_at_part() {
    while (!parts_.empty() && parts_.front().at < at_) dissolve_part();
    return !parts_.empty() && parts_.front().at == at_;
  }

  void dissolve_part() {
    pairs_.dissolved.push_back(parts_.front());
    parts_ = parts_.subspan(1);
  }

  void take_part(Traced& token) {
    const Traced::Part& part = parts_.front();
    token.append(Traced::of_variable(part.name, std::string(text_.substr(at_, part.size)), part.kind,
                                     part.is_unknown));
    at_ += part.size;
    parts_ = parts_.subspan(1);
  }

  void skip_comment() {
    pairs_.drops_text = true;
    at_ = std::min(text_.find('\n', at_), text_.size() - 1) + 1;
  }

  /// Only in a value do parts stay whole.
  std::optional<Traced> next_token(bool is_value) {
    while (!lacks_quote_) {
      // The quotes may be the variable's own.
      if (is_value && is_at_part() && parts_.front().size > 0 && is_quote(text_[at_])) dissolve_part();
      if (is_value && is_at_part()) return take_word(true);
      if (at_ == text_.size()) break;
      if (is_quote(text_[at_])) return take_quoted(is_value);
      if (is_in_word(text_[at_])) return take_word(is_value);
      if (text_[at_] == '#') {
        skip_comment();
      } else if (std::string_view(" \t\n").contains(text_[at_])) {
        ++at_;
      } else {
        return take_character();
      }
    }
    return std::nullopt;
  }

  static bool is_in_word(char letter) { return is_word({&letter, 1}, "_/.+-():"); }

  Traced take_word(bool is_value) {
    Traced word;
    while (true) {
      if (is_value && is_at_part()) {
        take_part(word);
      } else if (at_ < text_.size() && text_[at_] == '#') {
        skip_comment();
      } else if (at_ < text_.size() && (is_in_word(text_[at_]) || is_quote(text_[at_]))) {
        word.text += text_[at_++];
      } else {
        return word;
      }
    }
  }

  std::optional<Traced> take_quoted(bool is_value) {
    Traced quoted{std::string(1, text_[at_++])};
    while (at_ < text_.size()) {
      if (is_value && is_at_part()) {
        take_part(quoted);
      } else {
        quoted.text += text_[at_++];
        if (quoted.text.back() == quoted.text.front()) return quoted;
      }
    }
    lacks_quote_ = true;
    return std::nullopt;
  }

  Traced take_character() {
    Traced character{std::string(1, text_[at_++])};
    while (at_ < text_.size() && (static_cast<unsigned char>(text_[at_]) & 0xC0U) == 0x80U)
      character.text += text_[at_++];
    return character;
  }

  std::string_view text_;
  std::span<const Traced::Part> parts_;  ///< Those still to come.
  std::size_t at_ = 0;
  bool lacks_quote_ = false;
  Pairs pairs_;
};

}  // namespace

Result<Pairs> parse_pairs(const Traced& written) { return PairsParser(written).parse(); }

}  // namespace pillion::config::supervisord
