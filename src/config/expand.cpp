#include "config/expand.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "config/environment.hpp"
#include "config/limits.hpp"
#include "config/text.hpp"

namespace pillion::config {
namespace {

/// The position of the "}" that pairs with the first "{".
std::size_t paired_brace(std::string_view text) {
  std::size_t open = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '{') ++open;
    if (text[at] == '}' && --open == 0) return at;
  }
  return std::string_view::npos;
}

/// What stands between "${" and "}".
struct Reference {
  std::string_view name{};
  bool empty_is_unset = false;  ///< It has the colon.
  char operation = 0;           ///< '-', '+', '?' or none.
  std::string_view word{};
};

std::optional<Reference> parse_reference(std::string_view inside) {
  Reference reference{.name = leading_identifier(inside)};
  if (reference.name.empty()) return std::nullopt;
  inside.remove_prefix(reference.name.size());
  if (inside.empty()) return reference;
  reference.empty_is_unset = inside.starts_with(':');
  if (reference.empty_is_unset) inside.remove_prefix(1);
  if (inside.substr(0, 1).find_first_of("-+?") != 0) return std::nullopt;
  reference.operation = inside[0];
  reference.word = inside.substr(1);
  return reference;
}

class Expander {
 public:
  Expander(Syntax syntax, const LookUp& look_up, std::size_t& room)
      : syntax_(syntax), look_up_(look_up), room_(room) {}

  Result<Expanded> run(std::string_view text) {
    if (const auto added = add_text(text, 0); !added) return std::unexpected(added.error());
    return std::move(result_);
  }

 private:
  Result<> add_text(std::string_view text, std::size_t depth) {
    while (!text.empty()) {
      if (auto added = add_piece(text, depth); !added) return added;
    }
    return {};
  }

  /// Takes one piece off the text.
  Result<> add_piece(std::string_view& text, std::size_t depth) {
    if (text.starts_with("$${")) return add({take_bytes(text, 3).substr(1)});
    if (text.starts_with("${")) return add_reference(text, depth);
    if (text.starts_with('$') && syntax_ != Syntax::toml) return add_bare_reference(text);
    if (text.starts_with("\\$") && syntax_ == Syntax::unquoted) return add({take_bytes(text, 2)});
    if (text.starts_with('\\') && syntax_ == Syntax::double_quoted) return add({take_escape(text)});
    return add({take_bytes(text, text.find_first_of("$\\", 1))});
  }

  /// A bare "$" is more often part of a password than a reference to nothing.
  Result<> add_bare_reference(std::string_view& text) {
    const std::string_view written = take_bytes(text, 1 + leading_identifier(text.substr(1)).size());
    const auto found = look_up_(written.substr(1));
    if (!found) return std::unexpected(found.error());
    return add(found->value_or(ExpandedView{written}));
  }

  Result<> add_reference(std::string_view& text, std::size_t depth) {
    if (depth == limits::nesting) return fail("references nest deeper than the limit of {}", limits::nesting);
    const auto reference = take_reference(text);
    if (!reference) {
      return fail("write a reference as ${{NAME}} or ${{NAME:-default}}, or {}",
                  syntax_ == Syntax::toml ? "$${ for a plain ${" : "put the value in single quotes");
    }
    const auto found = look_up_(reference->name);
    if (!found) return std::unexpected(found.error());
    const bool is_set = *found && !(reference->empty_is_unset && (*found)->value.empty());
    if (reference->operation == '+') return add_text(is_set ? reference->word : "", depth + 1);
    if (is_set) return add(**found);
    if (reference->operation == '-') return add_text(reference->word, depth + 1);
    return accept_unset(*reference, found->has_value());
  }

  Result<> accept_unset(const Reference& reference, bool is_empty) const {
    const std::string name = excerpt(reference.name, limits::name_bytes);
    if (reference.operation == '?') {
      // The message is shown as written, since a reference in it could be to a secret.
      return fail("{} is required but {}; {}", name, is_empty ? "empty" : "not set",
                  reference.word.empty() ? "set it" : excerpt(reference.word));
    }
    if (syntax_ != Syntax::toml) return {};
    return fail("{0} is not set; set {1}, or write ${{{0}:-default}}, or $${{ for a plain ${{", name,
                name == "PORT" ? "port" : "it");
  }

  std::optional<Reference> take_reference(std::string_view& text) {
    // A default may hold a "{" with no partner. From then on the first "}" closes, which keeps this linear.
    std::size_t close = braces_pair_ ? paired_brace(text) : std::string_view::npos;
    braces_pair_ = close != std::string_view::npos;
    if (!braces_pair_) close = text.find('}');
    if (close == std::string_view::npos) return std::nullopt;
    return parse_reference(take_bytes(text, close + 1).substr(2, close - 2));
  }

  static std::string_view take_escape(std::string_view& text) {
    constexpr std::string_view written = "$\"\\nrt";
    constexpr std::string_view meant = "$\"\\\n\r\t";
    const std::size_t escape = text.size() > 1 ? written.find(text[1]) : std::string_view::npos;
    if (escape == std::string_view::npos) return take_bytes(text, 1);
    text.remove_prefix(2);
    return meant.substr(escape, 1);
  }

  Result<> add(const ExpandedView& piece) {
    room_ -= std::min(room_, piece.value.size());
    if (room_ == 0) return fail("the values expand past the limit of {} MiB", limits::expanded_bytes >> 20);
    result_.value += piece.value;
    if (!piece.secret.empty()) result_.secret = piece.secret;
    return {};
  }

  Syntax syntax_;
  const LookUp& look_up_;
  std::size_t& room_;
  bool braces_pair_ = true;
  Expanded result_;
};

}  // namespace

ExpandedView view_of_variable(std::string_view name, std::string_view value, std::string_view secret) {
  return {value, is_secret_variable(name) ? name : secret};
}

Result<Expanded> expand(std::string_view text, Syntax syntax, const LookUp& look_up, std::size_t& room) {
  return Expander(syntax, look_up, room).run(text);
}

}  // namespace pillion::config
