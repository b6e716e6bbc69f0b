#include "base/json.hpp"

#include <rapidjson/error/en.h>

#include <array>
#include <cstdlib>
#include <new>

#include "base/text.hpp"

namespace pillion::json {
namespace {

rapidjson::SizeType length_of(std::string_view text) { return static_cast<rapidjson::SizeType>(text.size()); }

const char* data_of(std::string_view text) { return text.empty() ? "" : text.begin(); }

std::unexpected<Error> syntax_error(const rapidjson::ParseResult& result) {
  return fail("not JSON at byte {}: {}", result.Offset(), rapidjson::GetParseError_En(result.Code()));
}

/// RapidJSON decodes each string into its stream when told to parse in place. This one keeps only the start.
class ReplyStream : public rapidjson::MemoryStream {
 public:
  explicit ReplyStream(std::string_view text) : MemoryStream(data_of(text), text.size()) {}

  // NOLINTBEGIN(readability-identifier-naming): RapidJSON's names.
  char* PutBegin() {
    length_ = 0;
    return decoded_.data();
  }
  void Put(char byte) {
    if (length_ < decoded_.size()) decoded_[length_++] = byte;
  }
  std::size_t PutEnd(char*) const { return length_; }
  // NOLINTEND(readability-identifier-naming)

 private:
  std::array<char, reply_limits::string_bytes + 2> decoded_{};  ///< With a byte too many, and a final null.
  std::size_t length_ = 0;
};

/// Builds what `parse_reply` keeps. The reply is at depth 0, its members at 1, entries at 2 and theirs at 3.
class ReplyHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, ReplyHandler> {
 public:
  ReplyHandler(std::string_view list, const EntryReader& read_entry) : list_(list), read_entry_(read_entry) {}

  // NOLINTBEGIN(readability-identifier-naming): RapidJSON's names.
  bool Null() { return add(Value()); }
  bool Bool(bool flag) { return add(Value(flag)); }
  bool Int(int number) { return add(Value(number)); }
  bool Uint(unsigned number) { return add(Value(number)); }
  bool Int64(std::int64_t number) { return add(Value(number)); }
  bool Uint64(std::uint64_t number) { return add(Value(number)); }
  bool Double(double number) { return add(Value(number)); }
  bool String(const char* text, rapidjson::SizeType size, bool) {
    if (!is_wanted()) return true;
    if (size > reply_limits::string_bytes) return add(Value(rapidjson::kObjectType));
    return add(Value(text, size, allocator()));
  }
  bool Key(const char* text, rapidjson::SizeType size, bool) {
    if (is_wanted()) key_.assign(text, size);
    return true;
  }
  bool StartObject() { return open(rapidjson::kObjectType); }
  bool StartArray() { return open(rapidjson::kArrayType); }
  bool EndObject(rapidjson::SizeType) { return close(); }
  bool EndArray(rapidjson::SizeType) { return close(); }
  // NOLINTEND(readability-identifier-naming)

  Document reply;
  std::string excess;  ///< The limit that stopped it.

 private:
  bool is_wanted() const { return depth_ <= 1 || (in_list_ && depth_ <= 3); }
  Document::AllocatorType& allocator() { return depth_ <= 1 ? reply.GetAllocator() : entry_memory_; }

  bool open(rapidjson::Type type) {
    if (depth_ == reply_limits::depth) return refuse(reply_limits::depth, "levels of nesting");
    if (depth_ == 1) {
      in_list_ =
          read_entry_ && type == rapidjson::kArrayType && key_ == list_ && find(reply, list_) == nullptr;
    }
    if (in_list_ && depth_ == 2) {
      entry_ = Value(type);
    } else if (!add(Value(type))) {
      return false;
    }
    ++depth_;
    return true;
  }

  bool close() {
    --depth_;
    return !in_list_ || depth_ != 2 || deliver(entry_);
  }

  bool add(Value value) {
    if (!is_wanted()) return true;
    if (depth_ == 2) return deliver(value);
    Value& parent = depth_ <= 1 ? reply : entry_;
    if (depth_ == 0) {
      parent = std::move(value);
    } else if (parent.IsObject()) {
      if (parent.MemberCount() == reply_limits::members)
        return refuse(reply_limits::members, "members in an object");
      parent.AddMember(Value(key_.data(), length_of(key_), allocator()), std::move(value), allocator());
    }
    return true;
  }

  bool deliver(const Value& entry) {
    if (read_entry_(entry)) ++kept_;
    entry_memory_.Clear();
    return kept_ <= reply_limits::kept_entries || refuse(reply_limits::kept_entries, "entries");
  }

  bool refuse(std::size_t limit, std::string_view what) {
    excess = format("it has over {} {}", limit, what);
    return false;
  }

  std::string_view list_;
  const EntryReader& read_entry_;
  std::size_t depth_ = 0;
  std::string key_;
  bool in_list_ = false;
  std::size_t kept_ = 0;
  alignas(std::max_align_t) std::array<char, 4096> usual_entry_{};
  Document::AllocatorType entry_memory_{usual_entry_.data(), usual_entry_.size()};
  Value entry_;
};

}  // namespace

void* reallocate(void* block, std::size_t size) {
  while (true) {
    if (void* moved = std::realloc(block, size)) return moved;
    const std::new_handler make_room = std::get_new_handler();
    if (!make_room) throw std::bad_alloc();
    make_room();
  }
}

Result<Document> parse(std::string_view text) {
  Document document;
  document.Parse<rapidjson::kParseIterativeFlag | rapidjson::kParseValidateEncodingFlag>(data_of(text),
                                                                                         text.size());
  if (document.HasParseError()) return syntax_error(document);
  return document;
}

Result<Document> parse_reply(std::string_view text, std::string_view list, const EntryReader& read_entry) {
  constexpr unsigned flags =
      rapidjson::kParseIterativeFlag | rapidjson::kParseValidateEncodingFlag | rapidjson::kParseInsituFlag;
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  try {
    ReplyStream stream(text);
    ReplyHandler handler(list, read_entry);
    const rapidjson::ParseResult result = rapidjson::Reader().Parse<flags>(stream, handler);
    if (!handler.excess.empty()) return std::unexpected(Error{std::move(handler.excess), EMSGSIZE});
    if (result.IsError()) return syntax_error(result);
    return std::move(handler.reply);
  } catch (const std::bad_alloc&) {
    return std::unexpected(Error{"out of memory", ENOMEM});
  }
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

Writer& Writer::begin_object() { return wrote(writer_.StartObject()); }
Writer& Writer::end_object() { return wrote(writer_.EndObject()); }
Writer& Writer::begin_array() { return wrote(writer_.StartArray()); }
Writer& Writer::end_array() { return wrote(writer_.EndArray()); }
Writer& Writer::null() { return wrote(writer_.Null()); }
Writer& Writer::value(std::string_view text) { return wrote(writer_.String(data_of(text), length_of(text))); }
Writer& Writer::value(bool flag) { return wrote(writer_.Bool(flag)); }
Writer& Writer::value(double number) { return wrote(writer_.Double(number)); }
Writer& Writer::key(std::string_view name) { return value(name); }

Writer& Writer::raw(std::string_view json) {
  return wrote(writer_.RawValue(data_of(json), json.size(), rapidjson::kObjectType));
}

std::string Writer::take() {
  std::string text(buffer_.GetString(), buffer_.GetSize());
  buffer_.Clear();
  writer_.Reset(buffer_);
  return text;
}

}  // namespace pillion::json
