#include "logs/filter.hpp"

#include <fcntl.h>
#include <re2/re2.h>
#include <unistd.h>

#include <cstring>

#include "base/fd.hpp"
#include "base/text.hpp"
#include "logs/label.hpp"
#include "logs/records.hpp"

namespace pillion::logs {
namespace {

/// A match takes time in proportion to the size of the pattern's program, and runs in the supervisor.
constexpr std::size_t longest_pattern = 4096;
constexpr int largest_program = 3000;
constexpr int largest_program_for_files = 500;

constexpr std::size_t record_limit = Record::prefix_size + message_limit + 1;

/// Short after a failure.
std::string_view read_at(int file, std::uint64_t offset, std::size_t size, std::string& buffer) {
  if (buffer.size() < size) buffer.resize(size);
  const ssize_t count = ::pread(file, buffer.data(), size, static_cast<off_t>(offset));
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

/// The time of a segment's first or last line. Empty if that is not sound.
std::string time_at_edge(int file, std::uint64_t size, bool is_last) {
  std::string buffer;
  for (const std::uint64_t enough : {std::size_t{1024}, record_limit + 1}) {
    const std::size_t part = std::min(size, enough);
    std::string_view bytes = read_at(file, is_last ? size - part : 0, part, buffer);
    const std::size_t start = is_last ? bytes.substr(0, bytes.size() - 1).rfind('\n') + 1 : 0;
    if (is_last && start == 0 && part < size) continue;
    bytes.remove_prefix(start);
    if (record_size(bytes) > 0) return std::string(bytes.substr(0, timestamp_size));
  }
  return "";
}

}  // namespace

std::string loss_note(std::uint64_t count) {
  return format("{}dropped {} that could not be kept", note_prefix, counted(count, "line"));
}

Result<std::shared_ptr<const Filter>> Filter::make(Conditions conditions) {
  if (conditions.pattern.size() > longest_pattern)
    return fail("the pattern is longer than the limit of {} bytes", longest_pattern);
  auto filter = std::make_shared<const Filter>(std::move(conditions));
  const re2::RE2* regex = filter->regex_.get();
  if (!regex) return filter;
  if (regex->error_code() == re2::RE2::ErrorPatternTooLarge || regex->ProgramSize() > largest_program)
    return fail("the pattern is too complex; use fewer repetitions");
  if (!regex->ok()) {
    return fail(R"(the pattern is not valid in RE2's syntax ({}); a "\" makes the next mark plain)",
                excerpt(std::string_view(regex->error()), 80));
  }
  return filter;
}

Filter::Filter(Conditions conditions) : conditions_(std::move(conditions)) {
  const std::string& pattern = conditions_.pattern;
  if (pattern.find_first_of(R"(\.+*?()|[]{}^$)") != std::string::npos) {
    re2::RE2::Options options;
    options.set_log_errors(false);
    options.set_never_capture(true);
    options.set_max_mem(std::int64_t{2} << 20U);
    regex_ = std::make_unique<re2::RE2>(pattern, options);
  }
  has_anchor_ = pattern.find_first_of("^$") != std::string::npos || pattern.contains(R"(\A)") ||
                pattern.contains(R"(\z)");
  // In a file, a message has its time before it and other lines after it, and what was lost has no line.
  can_scan_ = !has_anchor_ && (!regex_ || regex_->ProgramSize() <= largest_program_for_files) &&
              !occurs_in(loss_note(2));
}

Filter::~Filter() = default;

bool Filter::occurs_in(std::string_view text) const {
  if (regex_) return re2::RE2::PartialMatch({text.data(), text.size()}, *regex_);
  const std::string& pattern = conditions_.pattern;
  return pattern.empty() || ::memmem(text.data(), text.size(), pattern.data(), pattern.size()) != nullptr;
}

bool Filter::admits(const Record& record, Level level) const {
  if (level < conditions_.least || record.timestamp < conditions_.since) return false;
  if (!conditions_.until.empty() && record.timestamp > conditions_.until) return false;
  if (occurs_in(record.message)) return true;
  // "^" is also where the child began the line.
  return has_anchor_ && Labelled(record.message).copy() && occurs_in(Labelled(record.message).text);
}

bool Filter::can_rule_out_files() const {
  return can_scan_ || !conditions_.since.empty() || !conditions_.until.empty();
}

bool Filter::may_be_in(const std::string& path, std::uint64_t size) const {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  return !file || (is_in_time(file.get(), size) && has_match(file.get(), size));
}

/// Each segment is judged by itself, since a clock that was set back leaves them out of order.
bool Filter::is_in_time(int file, std::uint64_t size) const {
  if (conditions_.since.empty() && conditions_.until.empty()) return true;
  const std::string first = time_at_edge(file, size, false);
  const std::string last = time_at_edge(file, size, true);
  if (first.empty() || last < first) return true;
  return last >= conditions_.since && (conditions_.until.empty() || first <= conditions_.until);
}

bool Filter::has_match(int file, std::uint64_t size) const {
  constexpr std::size_t stride = std::size_t{96} << 10U;  // It stays in the processor's cache.
  if (!can_scan_) return true;
  std::string buffer;
  for (std::uint64_t offset = 0; offset < size;) {
    const std::string_view bytes =
        read_at(file, offset, std::min<std::uint64_t>(stride, size - offset), buffer);
    const std::string_view lines = bytes.substr(0, bytes.rfind('\n') + 1);
    if (lines.empty() || occurs_in(lines)) return true;
    offset += lines.size();
  }
  return false;
}

}  // namespace pillion::logs
