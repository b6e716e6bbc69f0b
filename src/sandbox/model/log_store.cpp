#include "sandbox/model/log_store.hpp"

#include <algorithm>
#include <array>
#include <chrono>

#include "base/text.hpp"

namespace pillion::sandbox {
namespace {

/// Unicode's White_Space property.
bool is_blank(std::string_view text) {
  static constexpr auto spaces = std::to_array<std::string_view>(
      {" ",      "\t",     "\n",     "\v",     "\f",     "\r",     "\u0085", "\u00a0", "\u1680",
       "\u2000", "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006", "\u2007", "\u2008",
       "\u2009", "\u200a", "\u2028", "\u2029", "\u202f", "\u205f", "\u3000"});
  while (!text.empty()) {
    if (text.front() > ' ' && text.front() <= '~') return false;
    const auto* space = std::ranges::find_if(spaces, [&](auto each) { return text.starts_with(each); });
    if (space == spaces.end()) return false;
    text.remove_prefix(space->size());
  }
  return true;
}

/// A "0" in the shape stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape, [](char letter, char wanted) {
    return wanted == '0' ? letter >= '0' && letter <= '9' : letter == wanted;
  });
}

bool is_rfc3339(std::string_view text) {
  constexpr std::string_view shape = "0000-00-00T00:00:00";
  if (text.size() > 64 || !has_shape(text.substr(0, shape.size()), shape)) return false;
  const auto number = [&](std::size_t at, std::size_t size) {
    return *parse_integer<int>(text.substr(at, size));
  };
  const auto date = std::chrono::year(number(0, 4)) / number(5, 2) / number(8, 2);
  if (!date.ok() || number(11, 2) > 23 || number(14, 2) > 59 || number(17, 2) > 59) return false;

  std::string_view zone = text.substr(shape.size());
  if (has_shape(zone.substr(0, 2), ".0")) {
    zone.remove_prefix(std::min(zone.find_first_not_of("0123456789", 1), zone.size()));
  }
  return zone == "Z" || has_shape(zone, "+00:00") || has_shape(zone, "-00:00");
}

}  // namespace

bool is_storable(const LogLine& line) {
  return line.sequence >= 1 && !is_blank(line.message) && is_rfc3339(line.timestamp) &&
         (line.source == "stdout" || line.source == "stderr") &&
         (line.level == "info" || line.level == "error");
}

LogStore::Outcome LogStore::add(const LogLine& line) {
  auto place = entries_.end();
  if (!entries_.empty() && line.sequence <= entries_.back().sequence) {
    place = std::ranges::lower_bound(entries_, line.sequence, {}, &Entry::sequence);
    if (place->sequence == line.sequence) {
      return unpack(*place).message == line.message ? Outcome::repeated : Outcome::conflicting;
    }
  }
  entries_.insert(place, {.sequence = line.sequence,
                          .offset = text_.size(),
                          .message_size = static_cast<std::uint32_t>(line.message.size()),
                          .timestamp_size = static_cast<std::uint8_t>(line.timestamp.size()),
                          .from_stderr = line.source == "stderr",
                          .is_error = line.level == "error"});
  text_.append(line.timestamp).append(line.message);
  return Outcome::stored;
}

std::int64_t LogStore::before_last(std::size_t count) const {
  return count < size() ? entries_[size() - count - 1].sequence : 0;
}

std::size_t LogStore::count_through(std::int64_t sequence) const {
  return std::ranges::upper_bound(entries_, sequence, {}, &Entry::sequence) - entries_.begin();
}

std::vector<LogLine> LogStore::read(std::int64_t after, std::size_t limit) const {
  std::vector<LogLine> lines;
  auto entry = std::ranges::upper_bound(entries_, after, {}, &Entry::sequence);
  for (; entry != entries_.end() && lines.size() < limit; ++entry) lines.push_back(unpack(*entry));
  return lines;
}

LogLine LogStore::unpack(const Entry& entry) const {
  return {.sequence = entry.sequence,
          .timestamp = text_.substr(entry.offset, entry.timestamp_size),
          .source = entry.from_stderr ? "stderr" : "stdout",
          .level = entry.is_error ? "error" : "info",
          .message = text_.substr(entry.offset + entry.timestamp_size, entry.message_size)};
}

}  // namespace pillion::sandbox
