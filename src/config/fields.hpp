#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "config/guards.hpp"
#include "config/parse.hpp"
#include "config/setting.hpp"
#include "config/show.hpp"

/// Makes the Fields of the settings table. `members` lead from the Draft to the setting's own member.
namespace pillion::config::fields {

template <auto... members>
constexpr auto& member(auto& draft) {
  return (draft.*....*members);
}

/// The type in a member that is a std::optional, or else the member's own.
template <auto... members>
using TypeOf = typename decltype(std::optional(member<members...>(std::declval<Draft&>())))::value_type;

template <auto parser, auto... members>
Result<> read(Draft& draft, const Value& value) {
  auto parsed = parser(value);
  if (!parsed) return std::unexpected(std::move(parsed.error()));
  member<members...>(draft) = std::move(*parsed);
  return {};
}

template <auto... members>
std::string show_member(const Draft& draft) {
  const std::optional<TypeOf<members...>> value = member<members...>(draft);
  return value ? show(*value) : "";
}

template <auto parser, auto... members>
constexpr Field field(Shape shape, std::string_view placeholder, bool quotable = true) {
  return {{shape, placeholder, quotable}, read<parser, members...>, show_member<members...>};
}

template <auto... members>
constexpr Field toggle = field<parse::boolean, members...>(Shape::toggle, "");

template <auto... members>
constexpr Field label = field<parse::label, members...>(Shape::text, "NAME");

template <auto... members>
constexpr Field file = field<parse::path, members...>(Shape::path, "FILE");

template <auto... members>
constexpr Field duration = field<parse::duration, members...>(Shape::text, "DURATION");

template <auto... members>
constexpr Field positive_duration = field<parse::positive_duration, members...>(Shape::text, "DURATION");

template <auto parser, auto... members>
constexpr Field url = field<parser, members...>(Shape::text, "URL", false);

template <auto... members>
constexpr Field address = field<parse::listen_address, members...>(Shape::text, "HOST:PORT");

template <std::int64_t least, std::int64_t most, auto... members>
constexpr Field number = field<parse::number<TypeOf<members...>, least, most>, members...>(Shape::text, "N");

/// The enum's words, with "|" between them and a NUL after the last.
template <typename Enum>
constexpr auto alternatives = [] {
  std::array<char, 32> text{};
  char* end = text.data();
  for (const std::string_view word : names_of(Enum{})) {
    if (end != text.data()) *end++ = '|';
    end = std::ranges::copy(word, end).out;
  }
  return text;
}();

template <auto... members>
constexpr Field choice = field<parse::word<TypeOf<members...>>, members...>(
    Shape::choice, alternatives<TypeOf<members...>>.data());

/// One of several settings that fill the same Action, each with its own Kind. `part` is what the user wrote.
template <typename Kind, auto parser, auto part, auto... members>
constexpr Field action(Shape shape, std::string_view placeholder) {
  const auto read_kind = [](Draft& draft, const Value& value) -> Result<> {
    const auto parsed = parser(value);
    if (!parsed) return std::unexpected(parsed.error());
    Kind kind;
    std::invoke(part, kind) = *parsed;
    member<members...>(draft) = std::move(kind);
    return {};
  };
  const auto show_kind = [](const Draft& draft) {
    const auto* kind = action_as<Kind>(member<members...>(draft));
    return kind ? show(std::invoke(part, *kind)) : "";
  };
  return {{shape, placeholder, false}, read_kind, show_kind};
}

template <auto... members>
constexpr Field command_action =
    action<Command, parse::command, std::identity{}, members...>(Shape::command, "COMMAND");

template <auto... members>
constexpr Field http_action =
    action<HttpAction, parse::child_url, &HttpAction::url, members...>(Shape::text, "URL");

template <auto... members>
constexpr Field tcp_action =
    action<TcpAction, parse::child_address, &TcpAction::address, members...>(Shape::text, "HOST:PORT");

/// A probe in one string. The plan shows it under the key of its kind.
template <auto which>
constexpr Field probe{{Shape::command, "PROBE", false},
                      read<parse::probe, which, &Probe::action>,
                      [](const Draft&) { return std::string(); }};

}  // namespace pillion::config::fields
