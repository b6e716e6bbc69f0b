#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

namespace pillion {

/// An enum gets its words from a `names_of` beside it, which gives one for each value, in order.
template <typename... Names>
constexpr auto names(const Names&... each) {
  return std::array<std::string_view, sizeof...(Names)>{each...};
}

template <typename Enum>
  requires requires(Enum value) { names_of(value); }
constexpr std::string_view name_of(Enum value) {
  return names_of(value).at(std::to_underlying(value));
}

template <typename Enum>
std::optional<Enum> value_named(std::optional<std::string_view> name) {
  const auto known = names_of(Enum{});
  const auto found = std::ranges::find(known, name);
  return found == known.end() ? std::nullopt : std::optional(static_cast<Enum>(found - known.begin()));
}

}  // namespace pillion
