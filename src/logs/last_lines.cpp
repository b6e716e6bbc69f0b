#include "logs/last_lines.hpp"

#include <cstring>

#include "logs/lines.hpp"

namespace pillion::logs {
namespace {

std::string_view last_records_of(std::string_view records) {
  std::size_t end = records.size();
  for (std::size_t seen = 0; seen <= LastLines::count; ++seen) {
    const auto* newline = static_cast<const char*>(end == 0 ? nullptr : ::memrchr(records.data(), '\n', end));
    if (!newline) return records;
    end = newline - records.data();
  }
  return records.substr(end + 1);
}

}  // namespace

void LastLines::add(std::string_view records) {
  const std::string_view newest = last_records_of(records);
  // Old lines go only when room is short, so that a trickle does not count them each time.
  if (records_.size() + newest.size() > records_.capacity()) {
    records_.erase(0, records_.size() - last_records_of(records_).size());
    records_.reserve(2 * (records_.size() + newest.size()));
  }
  records_ += newest;
}

std::string LastLines::text() const {
  std::string text;
  for (std::string_view rest = last_records_of(records_); !rest.empty();)
    text.append(Record::take(rest).message).push_back('\n');
  return text;
}

}  // namespace pillion::logs
