#include <algorithm>
#include <map>

#include "base/json.hpp"
#include "base/text.hpp"
#include "config/setting.hpp"
#include "reference/reference.hpp"

namespace pillion::reference {
namespace {

using config::Shape;

/// The keywords of a schema that takes what the TOML reader takes, as far as a type can tell.
std::string keywords_for(const config::Form& form) {
  constexpr std::string_view scalar = R"({"type": ["string", "integer", "boolean"]})";
  switch (form.shape) {
    case Shape::toggle: return R"("type": "boolean")";
    case Shape::path: return R"("type": "string")";
    case Shape::choice: {
      std::string words(form.placeholder);
      for (std::size_t at = 0; (at = words.find('|', at)) != std::string::npos;)
        words.replace(at, 1, R"(", ")");
      return format(R"("enum": ["{}"])", words);
    }
    case Shape::text:
      if (form.placeholder == "N") return R"("type": "integer")";
      if (form.placeholder == "DURATION")
        return R"("type": "string", "pattern": "^ *([0-9.]+ *(ms|s|m|h|d) *)+$")";
      return form.placeholder == "URL" ? R"("type": "string")" : R"("type": ["string", "integer"])";
    case Shape::paths:
    case Shape::command: return format(R"("type": ["string", "array"], "items": {})", scalar);
    case Shape::list: return format(R"("type": ["array", "string", "integer"], "items": {})", scalar);
    case Shape::pairs:
      return format(R"("type": ["object", "array", "string"], "additionalProperties": {})", scalar);
  }
  std::unreachable();
}

std::string schema_of(const config::Setting& setting) {
  const std::string text = format("{}.{}", setting.help,
                                  setting.fallback.empty() ? "" : format(" Default: {}.", setting.fallback));
  return format(R"({{"description": {}, {}}})", json::Writer().value(text).take(),
                keywords_for(setting.field.form));
}

/// Schemas by key.
using Properties = std::map<std::string, std::string>;

std::string table_of(const Properties& properties, std::size_t depth) {
  const std::string indent(2 * depth, ' ');
  std::vector<std::string> lines;
  for (const auto& [key, schema] : properties)
    lines.push_back(format(R"({}  "{}": {})", indent, key, schema));
  return format("{{\"type\": \"object\", \"additionalProperties\": false, \"properties\": {{\n{}\n{}}}}}",
                join(lines, ",\n"), indent);
}

/// A dotted key is in a table, which for `ready` and its like may be a plain value instead.
Properties properties_of(bool per_process) {
  Properties properties;
  std::map<std::string, Properties> tables;
  for (const std::string_view key : config::file_keys(per_process)) {
    const std::size_t dot = key.find('.');
    Properties& holder = dot == std::string_view::npos ? properties : tables[std::string(key.substr(0, dot))];
    holder.emplace(key.substr(dot + 1), schema_of(*config::find_setting(key, per_process)));
  }
  for (const auto& [key, members] : tables) {
    std::string& plain = properties[key];
    plain = plain.empty() ? table_of(members, 3)
                          : format(R"({{"anyOf": [{}, {}]}})", plain, table_of(members, 3));
  }
  return properties;
}

}  // namespace

std::string json_schema() {
  const Properties of_process = properties_of(true);
  Properties top = properties_of(false);
  top["on_failure"] = of_process.at("on_failure");
  top["defaults"] = R"({"$ref": "#/definitions/process"})";
  top["process"] = R"({"type": "object", "additionalProperties": {"$ref": "#/definitions/process"}})";
  return format(R"({{
  "$schema": "http://json-schema.org/draft-07/schema#",
  "$comment": "{}",
  "title": "pillion.toml",
  "allOf": [{{"$ref": "#/definitions/file"}}],
  "definitions": {{
    "file": {},
    "process": {}
  }}
}}
)",
                notice, table_of(top, 2), table_of(of_process, 2));
}

}  // namespace pillion::reference
