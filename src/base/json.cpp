#include "base/json.hpp"

#include <rapidjson/error/en.h>

namespace pillion::json {
namespace {

rapidjson::SizeType length_of(std::string_view text) { return static_cast<rapidjson::SizeType>(text.size()); }

const char* data_of(std::string_view text) { return text.empty() ? "" : text.begin(); }

}  // namespace

Result<Document> parse(std::string_view text) {
  Document document;
  document.Parse<rapidjson::kParseIterativeFlag | rapidjson::kParseValidateEncodingFlag>(data_of(text),
                                                                                         text.size());
  if (document.HasParseError()) {
    return fail("not JSON at byte {}: {}", document.GetErrorOffset(),
                rapidjson::GetParseError_En(document.GetParseError()));
  }
  return document;
}

const Value* find(const Value& object, std::string_view key) {
  if (!object.IsObject()) return nullptr;
  const auto member = object.FindMember(Value(data_of(key), length_of(key)));
  return member == object.MemberEnd() ? nullptr : &member->value;
}

std::optional<std::string_view> as_string(const Value& value) {
  if (!value.IsString()) return std::nullopt;
  return std::string_view(value.GetString(), value.GetStringLength());
}

std::optional<std::string_view> string_at(const Value& object, std::string_view key) {
  const Value* value = find(object, key);
  return value ? as_string(*value) : std::nullopt;
}

std::optional<std::int64_t> integer_at(const Value& object, std::string_view key) {
  const Value* value = find(object, key);
  if (!value || !value->IsInt64()) return std::nullopt;
  return value->GetInt64();
}

std::optional<double> number_at(const Value& object, std::string_view key) {
  const Value* value = find(object, key);
  if (!value || !value->IsNumber()) return std::nullopt;
  return value->GetDouble();
}

std::optional<bool> bool_at(const Value& object, std::string_view key) {
  const Value* value = find(object, key);
  if (!value || !value->IsBool()) return std::nullopt;
  return value->GetBool();
}

std::optional<std::span<const Value>> array_at(const Value& object, std::string_view key) {
  const Value* value = find(object, key);
  if (!value || !value->IsArray()) return std::nullopt;
  return std::span(value->Begin(), value->End());
}

Writer& Writer::begin_object() {
  writer_.StartObject();
  return *this;
}

Writer& Writer::end_object() {
  writer_.EndObject();
  return *this;
}

Writer& Writer::begin_array() {
  writer_.StartArray();
  return *this;
}

Writer& Writer::end_array() {
  writer_.EndArray();
  return *this;
}

Writer& Writer::null() {
  writer_.Null();
  return *this;
}

Writer& Writer::raw(std::string_view json) {
  writer_.RawValue(data_of(json), json.size(), rapidjson::kObjectType);
  return *this;
}

Writer& Writer::value(std::string_view text) {
  writer_.String(data_of(text), length_of(text));
  return *this;
}

Writer& Writer::value(bool flag) {
  writer_.Bool(flag);
  return *this;
}

Writer& Writer::value(double number) {
  writer_.Double(number);
  return *this;
}

Writer& Writer::key(std::string_view name) { return value(name); }

std::string Writer::take() {
  std::string text(buffer_.GetString(), buffer_.GetSize());
  buffer_.Clear();
  writer_.Reset(buffer_);
  return text;
}

}  // namespace pillion::json
