#pragma once

#include <algorithm>
#include <functional>
#include <type_traits>
#include <utility>
#include <variant>

#include "base/text.hpp"
#include "config/draft.hpp"
#include "config/parse.hpp"
#include "config/setting.hpp"
#include "config/show.hpp"

/// Makes the Fields of the settings table. `members` lead from the Draft to the setting's own member.
namespace pillion::config::fields {

template <auto... members>
constexpr auto& member(auto& draft) {
  return (draft.*....*members);
}

/// The type in a std::optional, or the type itself.
template <typename T>
struct WithoutOptional : std::type_identity<T> {};
template <typename T>
struct WithoutOptional<std::optional<T>> : std::type_identity<T> {};

template <auto... members>
using TypeOf = typename WithoutOptional<
    std::remove_reference_t<decltype(member<members...>(std::declval<Draft&>()))>>::type;

template <auto... members>
std::optional<TypeOf<members...>> get(const Draft& draft) {
  return member<members...>(draft);
}

template <auto parser, auto... members>
Result<> read(Draft& draft, const Value& value, const Form&) {
  auto parsed = parser(value);
  if (!parsed) return std::unexpected(std::move(parsed.error()));
  member<members...>(draft) = std::move(*parsed);
  return {};
}

template <auto... members>
std::string show_member(const Draft& draft, const Form&) {
  const auto value = get<members...>(draft);
  return value ? show(*value) : "";
}

inline std::string show_nothing(const Draft&, const Form&) { return ""; }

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

template <typename Number, std::int64_t least, std::int64_t most>
Result<Number> parse_number(const Value& value) {
  const auto parsed = parse::number(value.text(), least, most);
  if (!parsed) return std::unexpected(parsed.error());
  return static_cast<Number>(*parsed);
}

template <std::int64_t least, std::int64_t most, auto... members>
constexpr Field number = field<parse_number<TypeOf<members...>, least, most>, members...>(Shape::text, "N");

/// `words` has the enum's values in their order, with "|" between them.
template <auto... members>
constexpr Field choice(std::string_view words) {
  const auto read_word = [](Draft& draft, const Value& value, const Form& form) -> Result<> {
    const auto known = split(form.placeholder, '|');
    const auto word = std::ranges::find(known, lower_case(trim(value.text())));
    if (word == known.end()) {
      return fail("write {} or {}", join({known.begin(), known.end() - 1}, ", "), known.back());
    }
    member<members...>(draft) = static_cast<TypeOf<members...>>(word - known.begin());
    return {};
  };
  const auto show_word = [](const Draft& draft, const Form& form) {
    const auto value = get<members...>(draft);
    return value ? show(std::string(split(form.placeholder, '|')[std::to_underlying(*value)])) : "";
  };
  return {{Shape::choice, words}, read_word, show_word};
}

/// One of several settings that fill the same Action, each with its own Kind. `part` is what the user wrote.
template <typename Kind, auto parser, auto part, auto... members>
constexpr Field action(Shape shape, std::string_view placeholder) {
  const auto read_kind = [](Draft& draft, const Value& value, const Form&) -> Result<> {
    const auto parsed = parser(value);
    if (!parsed) return std::unexpected(parsed.error());
    Kind kind;
    std::invoke(part, kind) = *parsed;
    member<members...>(draft) = std::move(kind);
    return {};
  };
  const auto show_kind = [](const Draft& draft, const Form&) {
    const auto& value = member<members...>(draft);
    const Kind* kind = value ? std::get_if<Kind>(&*value) : nullptr;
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
constexpr Field probe{
    {Shape::command, "PROBE", false}, read<parse::probe, which, &Probe::action>, show_nothing};

}  // namespace pillion::config::fields
