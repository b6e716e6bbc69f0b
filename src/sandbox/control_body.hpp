#pragma once

#include <initializer_list>

#include "base/time.hpp"
#include "sandbox/model/fields.hpp"

namespace pillion::sandbox {

/// What `ControlBody` must have built before its `Fields`.
struct ParsedBody {
  json::Document document;
  std::string error;
  bool well_typed = true;
};

/// The JSON object of a call to the sandbox's own API, where a misspelt member is an error:
/// a fault that silently did nothing would make a test pass for no reason.
class ControlBody : private ParsedBody, public Fields {
 public:
  /// No text at all stands for an empty object.
  ControlBody(std::string_view text, std::initializer_list<std::string_view> members);

  /// A number of seconds, from none to a day.
  std::optional<Duration> seconds(std::string_view key);

  /// Call it after reading the members, and before acting on them.
  Result<> check() const;
};

}  // namespace pillion::sandbox
