#pragma once

#include <map>
#include <vector>

#include "base/json.hpp"

namespace pillion::sandbox {

/// Reads the members of a JSON object as a typed server would. A member that is missing or null
/// gives nothing. One of the wrong type gives nothing too, and clears the caller's `valid`.
class Fields {
 public:
  Fields(const json::Value& object, bool& valid) : object_(object), valid_(valid) {
    if (!object.IsObject() && !object.IsNull()) valid_ = false;
  }

  std::optional<std::string> text(std::string_view key) const {
    return std::optional<std::string>(read(key, json::string_at));
  }
  std::optional<std::int64_t> integer(std::string_view key) const { return read(key, json::integer_at); }
  std::optional<double> number(std::string_view key) const { return read(key, json::number_at); }
  std::optional<bool> flag(std::string_view key) const { return read(key, json::bool_at); }

  std::optional<std::vector<std::string>> texts(std::string_view key) const {
    if (!read(key, json::array_at)) return std::nullopt;
    std::vector<std::string> items;
    for (const json::Value& item : array(key)) items.emplace_back(required(json::as_string(item)));
    return items;
  }

  // These three are empty when the member is missing.
  std::span<const json::Value> array(std::string_view key) const {
    return read(key, json::array_at).value_or(std::span<const json::Value>());
  }

  std::map<std::string, std::string> text_map(std::string_view key) const {
    std::map<std::string, std::string> items;
    if (const json::Value* object = read(key, object_at)) {
      for (const auto& item : object->GetObject()) {
        items.emplace(*json::as_string(item.name), required(json::as_string(item.value)));
      }
    }
    return items;
  }

  std::map<std::string, std::vector<std::string>> texts_map(std::string_view key) const {
    std::map<std::string, std::vector<std::string>> items;
    if (const json::Value* object = read(key, object_at)) {
      for (const auto& item : object->GetObject()) {
        const std::string_view name = *json::as_string(item.name);
        items.emplace(name, required(Fields(*object, valid_).texts(name)));
      }
    }
    return items;
  }

  /// The value of a member that must be there.
  template <typename T>
  T required(std::optional<T> value) const {
    if (!value) valid_ = false;
    return std::move(value).value_or(T{});
  }

 private:
  static const json::Value* object_at(const json::Value& object, std::string_view key) {
    const json::Value* value = json::find(object, key);
    return value && value->IsObject() ? value : nullptr;
  }

  template <typename Found>
  Found read(std::string_view key, Found (*typed_at)(const json::Value&, std::string_view)) const {
    const Found found = typed_at(object_, key);
    const json::Value* mistyped = found ? nullptr : json::find(object_, key);
    if (mistyped && !mistyped->IsNull()) valid_ = false;
    return found;
  }

  const json::Value& object_;
  bool& valid_;
};

}  // namespace pillion::sandbox
