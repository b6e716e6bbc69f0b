#pragma once

#include <map>
#include <vector>

#include "base/json.hpp"

namespace pillion::sandbox {

/// Reads the members of a JSON object as a typed server would. A member that is missing or null
/// gives nothing. One of the wrong type gives nothing too, and clears the caller's `valid`.
class Fields {
 public:
  Fields(const json::Value& object, bool& valid);

  std::optional<std::string_view> text(std::string_view key) const;
  std::optional<std::int64_t> integer(std::string_view key) const;
  std::optional<double> number(std::string_view key) const;
  std::optional<bool> flag(std::string_view key) const;
  std::optional<std::vector<std::string>> texts(std::string_view key) const;

  /// Empty when the member is missing.
  std::span<const json::Value> array(std::string_view key) const;
  std::map<std::string, std::string> text_map(std::string_view key) const;
  std::map<std::string, std::vector<std::string>> texts_map(std::string_view key) const;

  /// The value of a member that must be there.
  template <typename T>
  T required(std::optional<T> value) const {
    if (!value) valid_ = false;
    return std::move(value).value_or(T{});
  }

 private:
  using IsType = bool (json::Value::*)() const;
  const json::Value* member(std::string_view key, IsType is_type) const;

  const json::Value& object_;
  bool& valid_;
};

}  // namespace pillion::sandbox
