#include "config/supervisord/traced.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "config/limits.hpp"
#include "config/text.hpp"

namespace pillion::config::supervisord {
namespace {

void append_plain(std::string& to, std::string_view text) {
  while (!text.empty()) {
    if (text.starts_with("${")) to += '$';
    to += take_bytes(text, text.find('$', 1));
  }
}

/// What follows "%(name)".
struct Conversion {
  std::string_view flags{};
  std::size_t width = 0;
  std::optional<std::size_t> precision{};
  char letter = 0;

  static Conversion take(std::string_view& text) {
    const auto take_number = [&text] {
      const std::string_view digits = take_bytes(text, text.find_first_not_of("0123456789"));
      const std::size_t number = digits.empty() ? 0 : parse_integer<std::size_t>(digits).value_or(SIZE_MAX);
      return std::min(number, limits::expanded_bytes + 1);
    };
    Conversion conversion{.flags = take_bytes(text, text.find_first_not_of("-+ 0"))};
    conversion.width = take_number();
    if (text.starts_with('.')) {
      take_bytes(text, 1);
      conversion.precision = take_number();
    }
    if (!text.empty()) conversion.letter = take_bytes(text, 1).front();
    return conversion;
  }

  std::string digits_of(std::int64_t number) const {
    const std::int64_t size = std::abs(number);
    if (letter == 'x') return format("{:x}", size);
    if (letter == 'X') return format("{:X}", size);
    return letter == 'o' ? format("{:o}", size) : std::to_string(size);
  }

  std::string of_number(std::int64_t number) const {
    std::string sign;
    if (flags.contains(' ')) sign = " ";
    if (flags.contains('+')) sign = "+";
    if (number < 0) sign = "-";
    const std::string digits = digits_of(number);
    const bool pads_with_zeros = flags.contains('0') && !flags.contains('-') && width > 0;
    const std::size_t least =
        std::max({digits.size(), precision.value_or(0), pads_with_zeros ? width - sign.size() : 0});
    return padded(sign.append(least - digits.size(), '0') + digits);
  }

  std::string padded(std::string text) const {
    return text.insert(flags.contains('-') ? text.size() : 0, width - std::min(width, text.size()), ' ');
  }
};

Result<Traced> convert(std::string_view name, Meaning meaning, const Conversion& conversion) {
  Traced& value = meaning.value;
  if (meaning.is_number && std::string_view("diuxXo").contains(conversion.letter))
    return Traced{conversion.of_number(parse_integer<std::int64_t>(value.text).value_or(0))};
  if (conversion.letter != 's') return fail("write %({})s, with the s", excerpt(name));
  if (conversion.width == 0 && !conversion.precision) return std::move(value);

  value.text = conversion.padded(value.text.substr(0, conversion.precision.value_or(value.text.size())));
  for (Traced::Part& part : value.parts) {
    if (part.is_unknown) return fail("{} is not set; set it", excerpt(part.name));
    part = {.name = std::move(part.name), .kind = Traced::Kind::fixed};
  }
  return std::move(value);
}

/// Takes one piece off the text.
Result<Traced> take_piece(std::string_view& text, const FindMeaning& find) {
  if (!text.starts_with('%')) return Traced{std::string(take_bytes(text, text.find('%')))};
  if (text.starts_with("%%")) return Traced{std::string(take_bytes(text, 2).substr(1))};
  const std::size_t close = text.find(')');
  if (!text.starts_with("%(") || close == std::string_view::npos)
    return fail("a % begins a name, as in %(program_name)s; write %% for a plain one");
  const std::string_view name = take_bytes(text, close + 1).substr(2, close - 2);
  auto meaning = find(name);
  if (!meaning) return std::unexpected(meaning.error());
  return convert(name, std::move(*meaning), Conversion::take(text));
}

}  // namespace

Traced Traced::of_variable(std::string_view name, std::string value, Kind kind, bool is_unknown) {
  const std::size_t size = value.size();
  return {std::move(value), {{0, size, std::string(name), kind, is_unknown}}};
}

void Traced::append(const Traced& other) {
  for (const Part& part : other.parts) parts.emplace_back(part).at += text.size();
  text += other.text;
}

std::size_t Traced::cost() const {
  std::size_t bytes = text.size();
  for (const Part& part : parts) bytes += sizeof(Part) + part.name.size();
  return bytes;
}

bool Traced::is_unknown() const { return std::ranges::any_of(parts, &Part::is_unknown); }

bool Traced::is_just(std::string_view name) const {
  return parts.size() == 1 && parts[0].name == name && parts[0].size == text.size() &&
         parts[0].kind != Kind::fixed;
}

std::string Traced::with_references(const std::function<bool(const Part&)>& keeps) const {
  std::string written;
  std::size_t from = 0;
  for (const Part& part : parts) {
    if (!keeps(part)) continue;
    const std::string_view before = std::string_view(text).substr(from, part.at - from);
    const std::size_t dollars = before.find_last_not_of('$') + 1;
    append_plain(written, before.substr(0, dollars));
    // Just before a reference, a "$" would make it plain text.
    if (dollars < before.size()) written += format("${{{}+{}}}", part.name, before.substr(dollars));
    written += format("${{{}}}", part.name);
    from = part.at + part.size;
  }
  append_plain(written, std::string_view(text).substr(from));
  return written;
}

Result<Traced> expand_percents(std::string_view text, const FindMeaning& find) {
  Traced whole;
  std::size_t cost = 0;
  while (!text.empty()) {
    const auto piece = take_piece(text, find);
    if (!piece) return piece;
    cost += piece->cost();
    if (cost > limits::expanded_bytes)
      return fail("the value expands past the limit of {} MiB", limits::expanded_bytes >> 20);
    whole.append(*piece);
  }
  return whole;
}

}  // namespace pillion::config::supervisord
