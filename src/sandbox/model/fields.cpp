#include "sandbox/model/fields.hpp"

namespace pillion::sandbox {

Fields::Fields(const json::Value& object, bool& valid) : object_(object), valid_(valid) {
  if (!object.IsObject() && !object.IsNull()) valid_ = false;
}

const json::Value* Fields::member(std::string_view key, IsType is_type) const {
  const json::Value* value = json::find(object_, key);
  if (!value || value->IsNull()) return nullptr;
  if ((value->*is_type)()) return value;
  valid_ = false;
  return nullptr;
}

std::optional<std::string_view> Fields::text(std::string_view key) const {
  const json::Value* value = member(key, &json::Value::IsString);
  return value ? json::as_string(*value) : std::nullopt;
}

std::optional<std::int64_t> Fields::integer(std::string_view key) const {
  const json::Value* value = member(key, &json::Value::IsInt64);
  return value ? std::optional(value->GetInt64()) : std::nullopt;
}

std::optional<double> Fields::number(std::string_view key) const {
  const json::Value* value = member(key, &json::Value::IsNumber);
  return value ? std::optional(value->GetDouble()) : std::nullopt;
}

std::optional<bool> Fields::flag(std::string_view key) const {
  const json::Value* value = member(key, &json::Value::IsBool);
  return value ? std::optional(value->GetBool()) : std::nullopt;
}

std::span<const json::Value> Fields::array(std::string_view key) const {
  const json::Value* value = member(key, &json::Value::IsArray);
  return value ? std::span(value->Begin(), value->End()) : std::span<const json::Value>();
}

std::optional<std::vector<std::string>> Fields::texts(std::string_view key) const {
  if (!member(key, &json::Value::IsArray)) return std::nullopt;
  std::vector<std::string> items;
  for (const json::Value& item : array(key)) items.emplace_back(required(json::as_string(item)));
  return items;
}

std::map<std::string, std::string> Fields::text_map(std::string_view key) const {
  std::map<std::string, std::string> items;
  if (const json::Value* object = member(key, &json::Value::IsObject)) {
    for (const auto& item : object->GetObject()) {
      items.emplace(*json::as_string(item.name), required(json::as_string(item.value)));
    }
  }
  return items;
}

std::map<std::string, std::vector<std::string>> Fields::texts_map(std::string_view key) const {
  std::map<std::string, std::vector<std::string>> items;
  if (const json::Value* object = member(key, &json::Value::IsObject)) {
    for (const auto& item : object->GetObject()) {
      const std::string_view name = *json::as_string(item.name);
      items.emplace(name, required(Fields(*object, valid_).texts(name)));
    }
  }
  return items;
}

}  // namespace pillion::sandbox
