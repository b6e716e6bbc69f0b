#pragma once

#include <algorithm>
#include <limits>
#include <utility>
#include <variant>
#include <vector>

#include "base/json.hpp"
#include "base/names.hpp"
#include "base/time.hpp"

/// Structs as JSON objects. A struct lists its members once, for both directions, in a function beside it:
///
///     void fields(auto& io, Span& span) { io("first", span.first)("runId", span.run); }
///
/// An enum that has a `names_of` is written by name, and any other as its number. A type with `text()` and
/// `from_text` is a string. Only an optional member may be missing, and unknown members are passed over.
/// Include this from source files, not from headers.
namespace pillion::json {

/// No count or time comes near this, and sums of a few such numbers cannot overflow.
inline constexpr std::uint64_t largest_count = std::uint64_t{1} << 61U;

class Encoder {
 public:
  explicit Encoder(Writer& out) : out_(out) {}

  /// Tells apart the alternatives of a variant.
  Encoder& kind(std::string_view name) { return (*this)("kind", name); }

  Encoder& operator()(std::string_view key, auto& member) {
    out_.key(key);
    write(member);
    return *this;
  }

  /// For a member that is left out while it is empty or zero.
  template <typename T>
  Encoder& if_any(std::string_view key, T& member) {
    return member == T{} ? *this : (*this)(key, member);
  }

  template <typename T>
  void write(T& value) {
    if constexpr (requires { names_of(value); }) {
      out_.value(name_of(value));
    } else if constexpr (std::is_enum_v<T>) {
      out_.value(std::to_underlying(value));
    } else if constexpr (requires { value.text(); }) {
      out_.value(value.text());
    } else if constexpr (requires { out_.value(value); }) {
      out_.value(value);
    } else {
      out_.begin_object();
      fields(*this, value);
      out_.end_object();
    }
  }
  template <typename T>
  void write(std::optional<T>& value) {
    value ? write(*value) : void(out_.null());
  }
  template <typename T>
  void write(std::vector<T>& items) {
    out_.begin_array();
    for (T& item : items) write(item);
    out_.end_array();
  }
  template <typename... Alternatives>
  void write(std::variant<Alternatives...>& value) {
    std::visit([this](auto& alternative) { this->write(alternative); }, value);
  }
  void write(Duration& duration) { out_.value(duration.count()); }
  void write(Instant& instant) { out_.value(instant.time_since_epoch().count()); }

 private:
  Writer& out_;
};

class Decoder {
 public:
  explicit Decoder(const Value& object) : object_(object), ok_(object.IsObject()) {}

  Decoder& kind(std::string_view name) {
    ok_ = string_at(object_, "kind") == name;
    return *this;
  }

  Decoder& operator()(std::string_view key, auto& member) {
    const Value* value = ok_ ? find(object_, key) : nullptr;
    ok_ = ok_ && read(value ? *value : static_cast<const Value&>(Value()), member);
    return *this;
  }

  Decoder& if_any(std::string_view key, auto& member) {
    return find(object_, key) ? (*this)(key, member) : *this;
  }

  template <typename T>
  static bool read(const Value& value, T& into) {
    if constexpr (requires { names_of(into); }) {
      const std::optional<T> named = value_named<T>(as_string(value));
      into = named.value_or(T{});
      return named.has_value();
    } else if constexpr (std::is_enum_v<T>) {
      const bool fits = value.IsInt64() && std::in_range<std::underlying_type_t<T>>(value.GetInt64());
      if (fits) into = static_cast<T>(value.GetInt64());
      return fits;
    } else if constexpr (std::integral<T>) {
      const bool fits = value.IsUint64() && value.GetUint64() < largest_count;
      if (fits) into = static_cast<T>(value.GetUint64());
      return fits && std::in_range<T>(value.GetUint64());
    } else if constexpr (requires { into.text(); }) {
      return value.IsString() && from_text(*as_string(value), into);
    } else {
      Decoder members(value);
      fields(members, into);
      return members.ok_;
    }
  }
  template <typename T>
  static bool read(const Value& value, std::optional<T>& into) {
    return value.IsNull() || read(value, into.emplace(T{}));
  }
  template <typename T>
  static bool read(const Value& value, std::vector<T>& into) {
    const auto read_item = [&](const Value& item) { return read(item, into.emplace_back()); };
    return value.IsArray() && std::all_of(value.Begin(), value.End(), read_item);
  }
  template <typename... Alternatives>
  static bool read(const Value& value, std::variant<Alternatives...>& into) {
    return (read(value, into.template emplace<Alternatives>()) || ...);
  }
  static bool read(const Value& value, bool& into) {
    into = value.IsTrue();
    return value.IsBool();
  }
  static bool read(const Value& value, std::string& into) {
    into = as_string(value).value_or("");
    return value.IsString();
  }
  static bool read(const Value& value, Duration& into) {
    std::int64_t count = 0;
    const bool ok = read(value, count);
    into = Duration(count);
    return ok;
  }
  static bool read(const Value& value, Instant& into) {
    Duration since_boot{};
    const bool ok = read(value, since_boot);
    into = Instant(since_boot);
    return ok;
  }

 private:
  const Value& object_;
  bool ok_;
};

std::string encode(auto value) {
  Writer out;
  Encoder(out).write(value);
  return out.take();
}

/// Nothing if a member is missing, mistyped or out of range.
template <typename T>
std::optional<T> decode(std::string_view text) {
  const auto document = parse(text);
  T value{};
  if (!document || !Decoder::read(*document, value)) return std::nullopt;
  return value;
}

}  // namespace pillion::json
