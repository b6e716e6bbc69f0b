#pragma once

#include <array>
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

}  // namespace pillion
