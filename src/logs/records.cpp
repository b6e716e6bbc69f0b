#include "logs/records.hpp"

#include <algorithm>
#include <cstring>

#include "logs/text.hpp"

namespace pillion::logs {
namespace {

constexpr std::string_view out_tag = " stdout F ";
constexpr std::string_view err_tag = " stderr F ";

bool is_prefix(std::string_view prefix) {
  constexpr std::string_view shape = "0000-00-00T00:00:00.000000Z";
  const auto fits = [](char byte, char model) {
    return model == '0' ? byte >= '0' && byte <= '9' : byte == model;
  };
  // "P" marks a piece of a long line, which is read as a line of its own.
  const std::string_view tag = prefix.substr(timestamp_size);
  return std::ranges::equal(prefix.substr(0, timestamp_size), shape, fits) &&
         (tag == out_tag || tag == err_tag || tag == " stdout P " || tag == " stderr P ");
}

std::size_t first_record_size(std::string_view records) {
  return records.find('\n', Record::prefix_size) + 1;
}

std::size_t last_record_size(std::string_view records) {
  const auto* newline = static_cast<const char*>(::memrchr(records.data(), '\n', records.size() - 1));
  return newline ? records.end() - newline - 1 : records.size();
}

}  // namespace

void Batch::begin(WallTime time, Source source, std::string_view label) {
  time_ = time;
  head_.assign(format_timestamp(time)).append(source == Source::err ? err_tag : out_tag).append(label);
  records_.clear();
  count_ = 0;
}

std::size_t record_size(std::string_view bytes) {
  if (bytes.size() <= Record::prefix_size || !is_prefix(bytes.substr(0, Record::prefix_size))) return 0;
  const std::string_view rest = bytes.substr(Record::prefix_size, message_limit + 1);
  const Stretch message = leading_stretch(rest);
  if (message.size == rest.size() || rest[message.size] != '\n') return 0;
  if (!message.ascii && !is_sound(rest.substr(0, message.size))) return 0;
  return Record::prefix_size + message.size + 1;
}

LineRange LineRange::parse(std::string_view bytes, LineNumber first, std::uint64_t most) {
  std::size_t size = 0;
  std::uint64_t count = 0;
  for (; count < most; ++count) {
    const std::size_t next = record_size(bytes.substr(size));
    if (next == 0) break;
    size += next;
  }
  return {first, first + count, bytes.substr(0, size)};
}

LineRange LineRange::from(LineNumber number) const {
  LineRange rest = *this;
  for (; rest.first < std::min(number, end); ++rest.first) {
    rest.records.remove_prefix(first_record_size(rest.records));
  }
  return rest;
}

LineRange LineRange::below(LineNumber number) const {
  LineRange rest = *this;
  for (; rest.end > std::max(number, first); --rest.end) {
    rest.records.remove_suffix(last_record_size(rest.records));
  }
  return rest;
}

LineRange LineRange::head(std::size_t max_bytes) const {
  if (records.size() <= max_bytes) return *this;
  std::size_t size = 0;
  for (LineNumber number = first;; ++number) {
    const std::size_t next = number == end ? 0 : first_record_size(records.substr(size));
    if (size > 0 && size + next > max_bytes) return {first, number, records.substr(0, size)};
    size += next;
  }
}

LineRange LineRange::tail(std::size_t max_bytes) const {
  if (records.size() <= max_bytes) return *this;
  LineRange rest = below(end - 1);
  while (!rest.empty()) {
    const LineRange shorter = rest.below(rest.end - 1);
    if (records.size() - shorter.records.size() > max_bytes) break;
    rest = shorter;
  }
  return {rest.end, end, records.substr(rest.records.size())};
}

}  // namespace pillion::logs
