#pragma once

#include <cstddef>

namespace pillion::json {

/// As realloc, but when there is no memory it does as operator new: it calls the new-handler, or throws.
void* reallocate(void* block, std::size_t size);

}  // namespace pillion::json

// RapidJSON would write through the null of a failed malloc.
#define RAPIDJSON_MALLOC(size) pillion::json::reallocate(nullptr, size)
#define RAPIDJSON_REALLOC(block, size) pillion::json::reallocate(block, size)

#if defined(__SSE2__) && !defined(__SANITIZE_ADDRESS__) && !defined(__clang__)
#define RAPIDJSON_SSE2  // Scans strings 16 bytes at a time; its aligned over-reads upset the sanitizers.
#endif
#include <rapidjson/document.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.hpp"

/// RapidJSON with accessors that cannot assert. Include it from source files, not from headers.
namespace pillion::json {

using Value = rapidjson::Value;
using Document = rapidjson::Document;

/// Does not recurse, so no nesting overflows the stack. Integers keep all 64 bits.
Result<Document> parse(std::string_view text);

/// The limits of `parse_reply`.
namespace reply_limits {
inline constexpr std::size_t depth = 100;
inline constexpr std::size_t members = 128;  ///< Of the reply, and of each entry.
inline constexpr std::size_t string_bytes = std::size_t{8} << 10U;
inline constexpr std::size_t kept_entries = 100'000;
}  // namespace reply_limits

/// Whether the caller kept something of the entry.
using EntryReader = std::function<bool(const Value& entry)>;

/// For a server's reply, which may be of any size and shape: it needs little memory beyond the text.
/// The result has only the top level, where each array or object is empty and a longer string is `{}`.
/// The entries of the member `list` go to `read_entry` one by one, each cut down in the same way.
/// Past any other limit it fails, as it does when there is no memory; only a syntax error has no code.
Result<Document> parse_reply(std::string_view text, std::string_view list = {},
                             const EntryReader& read_entry = {});

/// Null unless `object` is an object with that member.
const Value* find(const Value& object, std::string_view key);

// Each gives nothing when the member is missing or of another type.
std::optional<std::string_view> string_at(const Value& object, std::string_view key);
std::optional<std::int64_t> integer_at(const Value& object, std::string_view key);
std::optional<double> number_at(const Value& object, std::string_view key);
std::optional<bool> bool_at(const Value& object, std::string_view key);
std::optional<std::span<const Value>> array_at(const Value& object, std::string_view key);

std::optional<std::string_view> as_string(const Value& value);

/// Streams one document. Strings must be valid UTF-8.
class Writer {
 public:
  Writer& begin_object();
  Writer& end_object();
  Writer& begin_array();
  Writer& end_array();
  Writer& key(std::string_view name);
  Writer& null();
  /// A value that is JSON already.
  Writer& raw(std::string_view json);

  Writer& value(std::string_view text);
  Writer& value(const char* text) { return value(std::string_view(text)); }
  Writer& value(bool flag);
  Writer& value(double number);
  Writer& value(std::integral auto number) { return wrote(writer_.Int64(static_cast<std::int64_t>(number))); }
  template <typename T>
  Writer& value(const std::optional<T>& maybe) {
    return maybe ? value(*maybe) : null();
  }

  Writer& field(std::string_view name, const auto& content) { return key(name).value(content); }
  Writer& array_field(std::string_view name, const auto& items) {
    key(name).begin_array();
    for (const auto& item : items) value(item);
    return end_array();
  }

  std::size_t size() const { return buffer_.GetSize(); }
  /// The text so far. The writer is then ready for another document.
  std::string take();

 private:
  /// RapidJSON reports a failure only for a number that is not finite.
  Writer& wrote(bool /*succeeded*/) { return *this; }

  rapidjson::StringBuffer buffer_;
  rapidjson::Writer<rapidjson::StringBuffer> writer_{buffer_};
};

}  // namespace pillion::json
