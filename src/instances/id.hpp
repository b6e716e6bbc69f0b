#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace pillion::instances {

/// An id within its namespace, in its one spelling: "/threads/abc", with no percent-escapes.
/// The name comes from the network. It is UTF-8 on one line and one path segment, and otherwise anything.
class Id {
 public:
  static constexpr std::size_t longest_name = 1024;

  Id() = default;

  /// Nothing unless the text is "/namespace/name".
  static std::optional<Id> parse(std::string_view text);

  /// Stands for all the ids of which there were too many to keep a list. No hook can name it.
  static Id unlisted() { return {}; }

  bool listed() const { return !text_.empty(); }
  const std::string& text() const { return text_; }
  std::string_view space() const { return std::string_view(text_).substr(0, text_.find('/', 1)); }
  std::string_view name() const { return std::string_view(text_).substr(text_.find('/', 1) + 1); }

  auto operator<=>(const Id&) const = default;
  std::strong_ordering operator<=>(std::string_view text) const { return std::string_view(text_) <=> text; }

 private:
  explicit Id(std::string text) : text_(std::move(text)) {}

  std::string text_;
};

/// For the JSON codec.
inline bool from_text(std::string_view text, Id& into) {
  into = Id::parse(text).value_or(Id::unlisted());
  return into.text() == text;
}

}  // namespace pillion::instances
