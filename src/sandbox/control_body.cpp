#include "sandbox/control_body.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace pillion::sandbox {
namespace {

ParsedBody parse_body(std::string_view text, std::initializer_list<std::string_view> members) {
  auto document = json::parse(text.empty() ? "{}" : text);
  if (!document) return {{}, document.error().message};
  if (!document->IsObject()) return {{}, "the body must be a JSON object"};
  for (const auto& member : document->GetObject()) {
    const std::string_view name = *json::as_string(member.name);
    if (std::ranges::find(members, name) != members.end()) continue;
    const std::vector<std::string> known(members.begin(), members.end());
    return {{}, format("unknown member \"{}\"; this call takes {}", excerpt(name), join(known, ", "))};
  }
  return {std::move(*document), ""};
}

}  // namespace

ControlBody::ControlBody(std::string_view text, std::initializer_list<std::string_view> members)
    : ParsedBody(parse_body(text, members)), Fields(document, well_typed) {}

std::optional<Duration> ControlBody::seconds(std::string_view key) {
  const auto value = number(key);
  if (!value) return std::nullopt;
  if (*value < 0 || *value > to_seconds(24h)) {
    error = format("{} must be from 0 to 86400 seconds", key);
    return std::nullopt;
  }
  return std::chrono::round<Duration>(std::chrono::duration<double>(*value));
}

Result<> ControlBody::check() const {
  if (!error.empty()) return fail("{}", error);
  if (!well_typed) return fail("a member is missing or has the wrong type");
  return {};
}

}  // namespace pillion::sandbox
