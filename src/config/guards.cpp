#include "config/guards.hpp"

#include <charconv>
#include <map>

#include "base/text.hpp"
#include "base/time.hpp"
#include "calendar/zone.hpp"
#include "config/parse.hpp"
#include "config/typography.hpp"

namespace pillion::config {
namespace {

constexpr std::string_view size_units = "KMGT";

/// "4096", "300M", "1.5GiB". The units are powers of 1024.
std::optional<std::uint64_t> bytes_in(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const std::string unit = lower_case(trim({end, text.end()}));
  if (!unit.empty()) {
    const std::size_t power = lower_case(size_units).find(unit.front());
    if (power == std::string::npos || (unit.size() > 1 && !is_listed(unit.substr(1), "b i ib")))
      return std::nullopt;
    number *= static_cast<double>(std::uint64_t{1024} << (10 * power));
  } else if (text.contains('.')) {
    return std::nullopt;
  }
  const bool is_in_range = number >= 0 && number <= 0x1p53;
  if (error != std::errc{} || !is_in_range) return std::nullopt;
  return static_cast<std::uint64_t>(number);
}

std::optional<rlim_t> amount_in(std::string_view text, int resource) {
  if (is_listed(lower_case(trim(text)), "unlimited infinity -1")) return RLIM_INFINITY;
  if (resource != RLIMIT_CPU) return bytes_in(trim(text));
  const auto time = parse_duration(text);
  return time ? std::chrono::ceil<std::chrono::seconds>(*time).count() : parse_integer<rlim_t>(trim(text));
}

Result<os::Limit> limit_in(std::string_view item) {
  const std::size_t equals = std::min(item.find('='), item.size());
  const auto resource = os::resource_named(lower_case(trim(item.substr(0, equals))));
  if (!resource) return fail("write each as NAME=VALUE, where NAME is one of {}", os::resource_names());
  const std::string_view amounts = item.substr(std::min(equals + 1, item.size()));
  const auto soft = amount_in(amounts.substr(0, amounts.find(':')), *resource);
  const auto hard = amount_in(amounts.substr(amounts.find(':') + 1), *resource);
  if (!soft || !hard)
    return fail(
        "a limit is a number, a size such as 512M (for cpu a time such as 10m), unlimited, or SOFT:HARD");
  if (*soft > *hard) return fail("in SOFT:HARD, the first must not be the greater");
  return os::Limit{*resource, *soft, *hard};
}

std::string amount_text(rlim_t amount) {
  return amount == RLIM_INFINITY ? "unlimited" : std::to_string(amount);
}

}  // namespace

namespace parse {

Result<std::string> schedule(const Value& value) {
  if (const auto odd = odd_character_in(value.text())) return fail("it holds {}", *odd);
  if (const auto read = calendar::parse_schedule(value.text()); !read) return std::unexpected(read.error());
  return std::string(trim(value.text()));
}

Result<std::string> timezone(const Value& value) {
  std::string name(trim(value.text()));
  if (const auto zone = calendar::Zone::named(name); !zone) return std::unexpected(zone.error());
  return name;
}

Result<Size> memory_size(const Value& value) {
  const auto bytes = bytes_in(trim(value.text()));
  if (bytes < std::uint64_t{1} << 20U) return fail("write a size of at least 1M, such as 300M or 1.5G");
  return Size{*bytes};
}

Result<Size> file_size(const Value& value) {
  const auto bytes = bytes_in(trim(value.text()));
  if (!bytes) return fail("write a size such as 500K or 50M, or 0");
  return Size{*bytes};
}

Result<Umask> umask(const Value& value) {
  const std::string_view text = trim(value.text());
  const auto bits = parse_integer<std::uint16_t>(text, 8);
  // TOML's 0o177 arrives here as 127, and only the zero in front tells the two apart.
  const bool is_surely_octal = text.starts_with('0') || value.source != Source::file;
  if (!bits || *bits > 0777 || !is_surely_octal)
    return fail(R"(write it in octal and in quotes, with a zero in front, such as "027")");
  return Umask{*bits};
}

Result<std::vector<os::Limit>> resource_limits(const Value& value) {
  std::map<int, os::Limit> latest;
  for (const std::string& item : listed(value)) {
    const auto limit = limit_in(item);
    if (!limit) return std::unexpected(limit.error());
    latest[limit->resource] = *limit;
  }
  std::vector<os::Limit> all;
  all.reserve(latest.size());
  for (const auto& [resource, limit] : latest) all.push_back(limit);
  return all;
}

}  // namespace parse

std::string size_text(Size size) {
  std::uint64_t count = size.bytes;
  std::string unit;
  for (std::size_t power = 0; power < size_units.size() && count > 0 && count % 1024 == 0; ++power) {
    count /= 1024;
    unit = size_units[power];
  }
  return format("{}{}", count, unit);
}

std::string show(Size size) { return format("\"{}\"", size_text(size)); }

std::string show(Umask mask) { return format("\"0{:02o}\"", mask.bits); }

std::string show(const std::vector<os::Limit>& limits) {
  std::vector<std::string> pairs;
  pairs.reserve(limits.size());
  for (const auto& [resource, soft, hard] : limits) {
    pairs.push_back(format("{} = \"{}{}\"", os::name_of_resource(resource), amount_text(soft),
                           soft == hard ? "" : ':' + amount_text(hard)));
  }
  return pairs.empty() ? "" : format("{{ {} }}", join(pairs, ", "));
}

}  // namespace pillion::config
