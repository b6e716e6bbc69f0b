#include "config/supervisord/keys.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "config/environment.hpp"
#include "config/limits.hpp"
#include "config/names.hpp"
#include "config/parse.hpp"
#include "config/paths.hpp"
#include "config/setting.hpp"
#include "config/supervisord/pairs.hpp"
#include "config/text.hpp"

namespace pillion::config::supervisord {
namespace {

std::optional<std::int64_t> whole_number(std::string_view text) {
  text = trim(text);
  return parse_integer<std::int64_t>(text.starts_with('+') ? text.substr(1) : text);
}

/// supervisord expands a few keys twice, so a file that works there has "%%%%" in them for a plain "%".
std::string for_one_expansion(std::string_view text) {
  std::string once;
  while (!text.empty()) {
    if (text.starts_with("%%%%")) {
      text.remove_prefix(2);
    } else if (text.starts_with("%%(")) {
      text.remove_prefix(1);
    }
    once += take_bytes(text, text.starts_with("%%") ? 2 : 1);
  }
  return once;
}

}  // namespace

bool Reading::afford(std::size_t bytes, const Origin& origin) {
  if (is_spent()) return false;
  bytes_made += bytes;
  if (is_spent()) {
    problems.add(origin, format("the values, counted once for each process, pass the limit of {} MiB",
                                limits::environment_bytes >> 20));
  }
  return !is_spent();
}

bool Reading::is_spent() const { return bytes_made > limits::environment_bytes; }

const Entry* Keys::find(std::string_view key) {
  if (!asked_.contains(key)) asked_.emplace(key);
  const auto in = [&](const IniSection& section) -> const Entry* {
    const auto found = section.entries.find(key);
    if (found == section.entries.end()) return nullptr;
    reading_.used.insert(&found->second);
    return &found->second;
  };
  const auto defaults = reading_.ini.find(default_section);
  const Entry* fallback = defaults == reading_.ini.end() ? nullptr : in(defaults->second);
  const Entry* entry = in(section_);
  return entry ? entry : fallback;
}

const Origin& Keys::origin_of(std::string_view key) {
  const Entry* entry = find(key);
  return entry ? entry->origin : section_.origin;
}

Result<Traced> Keys::variable_named(std::string_view name) const {
  using Kind = Traced::Kind;
  const auto shared = reading_.shared.find(name);
  const auto outer = reading_.environment.find(name);
  const bool is_shared = shared != reading_.shared.end();
  const bool is_outer = outer != reading_.environment.end();
  if (own.contains(name) && (own_come_first || (!is_shared && !is_outer))) return own.find(name)->second;
  // The process gets this very value, so one reference can stand for all that went into it.
  if (is_shared && first_reading_ && !first_reading_->contains(name) && !shared->second.parts.empty())
    return Traced::of_variable(name, shared->second.text, Kind::own, shared->second.is_unknown());
  if (is_shared) return shared->second;
  if (is_secret_variable(name))
    return fail("{} is Pillion's own secret; if that is meant, give Pillion a copy under another name", name);
  if (is_outer) return Traced::of_variable(name, outer->second, Kind::outer);
  if (reading_.is_for_import) return Traced::of_variable(name, "", Kind::outer, true);
  return fail("{} is not set; set it, even if only to nothing", excerpt(name));
}

Result<Meaning> Keys::meaning_of(std::string_view name, const Entry& entry) const {
  if (const auto found = names.find(name); found != names.end()) return found->second;
  if (name == "here") return Meaning{{absolute_path(parent_directory(entry.origin.file))}};
  if (name == "host_node_name") return Meaning{Traced::of_variable(name, host_name(), Traced::Kind::fixed)};
  if (name.starts_with("ENV_")) {
    name.remove_prefix(4);
    auto value = variable_named(name);
    if (!value) return std::unexpected(value.error());
    // This is the value that the process gets, so one reference can stand for all that went into it.
    if (own_come_first)
      return Meaning{Traced::of_variable(name, value->text, Traced::Kind::own, value->is_unknown())};
    return Meaning{std::move(*value)};
  }
  std::vector<std::string> known{"here", "host_node_name"};
  for (const auto& [other, meaning] : names) known.emplace_back(other);
  return fail("%({}) stands for nothing here; write one of {}, or ENV_NAME for a variable", excerpt(name),
              join(known, ", "));
}

std::optional<Traced> Keys::traced(std::string_view key) {
  const Entry* entry = find(key);
  if (entry == nullptr || !reading_.afford(entry->text.size(), entry->origin)) return std::nullopt;
  const bool is_twice =
      key.ends_with("_logfile") || (key == "environment" && section_.origin.name == "[supervisord]");
  auto value = expand_percents(is_twice ? for_one_expansion(entry->text) : entry->text,
                               [&](std::string_view name) { return meaning_of(name, *entry); });
  if (!value) complain(key, value.error().message);
  // One that fails may have made as much as any.
  if (!reading_.afford(value ? value->cost() : limits::expanded_bytes / 64, entry->origin) || !value)
    return std::nullopt;
  return std::move(*value);
}

void Keys::fix(std::string_view key, const Traced::Part& part) {
  if (part.is_unknown) {
    complain(key, format("{} is not set, and cannot stay a reference here; set it", excerpt(part.name)));
  } else if (reading_.is_for_import) {
    warn(key, format("{} cannot stay a reference here, so its present value is used", excerpt(part.name)));
  }
}

std::optional<std::string> Keys::text(std::string_view key) {
  auto value = traced(key);
  if (!value) return std::nullopt;
  for (const Traced::Part& part : value->parts) fix(key, part);
  if (value->is_unknown()) return std::nullopt;
  return std::string(trim(value->text));
}

std::optional<bool> Keys::truth(std::string_view key) {
  const auto word = text(key);
  if (!word) return std::nullopt;
  const auto value = parse::boolean({.items = {*word}});
  if (!value) complain(key, value.error().message);
  return value ? std::optional(*value) : std::nullopt;
}

std::optional<std::int64_t> Keys::number(std::string_view key, std::int64_t least, std::int64_t most) {
  const auto word = text(key);
  const auto value = word.and_then(whole_number);
  if (word && !value) complain(key, "write a whole number, with no unit");
  return value.transform([&](std::int64_t whole) { return std::clamp(whole, least, most); });
}

std::optional<std::int64_t> Keys::bytes(std::string_view key) {
  auto word = text(key).transform(lower_case);
  if (!word) return std::nullopt;
  std::int64_t unit = 1;
  if (word->size() > 2 && is_listed(word->substr(word->size() - 2), "kb mb gb")) {
    unit = std::int64_t{1024} << (10 * std::string_view("kmg").find((*word)[word->size() - 2]));
    word->resize(word->size() - 2);
  }
  const auto count = whole_number(*word);
  if (!count) complain(key, "write a number of bytes, or a whole number with KB, MB or GB");
  constexpr std::int64_t most = std::int64_t{1} << 50;
  return count.transform(
      [&](std::int64_t whole) { return std::clamp<std::int64_t>(whole, 0, most / unit) * unit; });
}

TracedVariables Keys::variables() {
  constexpr std::string_view key = "environment";
  const auto written = traced(key);
  auto pairs = parse_pairs(written.value_or(Traced{}));
  if (!pairs) {
    complain(key, pairs.error().message);
    return {};
  }
  for (const Traced::Part& part : pairs->dissolved) fix(key, part);
  if (pairs->drops_text)
    warn(key, R"(a value ends at a mark such as "#" or "?", as under supervisord; put it in quotes)");
  return std::move(pairs->variables);
}

void Keys::read_own_variables() {
  own.clear();
  // Which of the shared variables it replaces is known only once it has been read.
  if (reading_.is_for_import && !reading_.shared.empty()) first_reading_ = variables();
  own = variables();
  first_reading_.reset();
}

void Keys::warn_of_unused(std::string_view quiet) {
  if (!reading_.warned_of.insert(&section_).second) return;  // Several groups may list one program.
  const std::vector<std::string_view> known(asked_.begin(), asked_.end());
  for (const auto& [key, entry] : section_.entries) {
    if (reading_.used.contains(&entry) || is_listed(key, quiet)) continue;
    std::string cure;
    const bool is_shown = ++reading_.unknown_keys <= limits::problems_shown;
    if (find_setting(key, true) != nullptr && !asked_.contains(key)) {
      cure = "; it is one of pillion.toml, to which `pillion import` converts this file";
    } else if (const std::string_view near = is_shown ? nearest(key, known) : ""; !near.empty()) {
      cure = format("; did you mean {}?", near);
    }
    reading_.problems.warn(entry.origin, "unknown key, which has no effect" + cure);
  }
}

}  // namespace pillion::config::supervisord
