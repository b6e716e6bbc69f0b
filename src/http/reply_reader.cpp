#include "http/reply_reader.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace pillion::http {
namespace {

/// Moves the rest of a line from `bytes` to `line`, of which `most` bytes are kept. True at its end.
bool take_line(std::string_view& bytes, std::string& line, std::size_t most) {
  const std::size_t end = bytes.find('\n');
  line += bytes.substr(0, std::min(end, most - line.size()));
  bytes.remove_prefix(end == std::string_view::npos ? bytes.size() : end + 1);
  return end != std::string_view::npos;
}

}  // namespace

Result<> ReplyHead::feed(std::string_view& bytes) {
  constexpr std::size_t most_fields = 5000;
  while (!bytes.empty() && !complete_) {
    const std::size_t before = bytes.size();
    const bool whole = take_line(bytes, line_, limit);
    size_ += before - bytes.size();
    if (size_ > limit || headers_.size() > most_fields) return fail("the reply's head is too large");
    if (!whole) break;

    if (line_.ends_with('\r')) line_.pop_back();
    if (status_ == 0) {
      if (auto read = read_status(trim(line_)); !read) return read;
    } else if (!line_.empty()) {
      read_field(line_);
    } else if (is_interim()) {
      status_ = 0;
      headers_.clear();
    } else {
      complete_ = true;
    }
    line_.clear();
  }
  return {};
}

Result<> ReplyHead::read_status(std::string_view line) {
  if (line.empty()) return {};
  const std::string_view version = line.substr(0, line.find_first_of(" \t"));
  const int status = parse_integer<int>(trim(line.substr(version.size())).substr(0, 3)).value_or(0);
  if (!equal_ignoring_case(version.substr(0, 5), "HTTP/") || status < 100) {
    return fail("the reply is not HTTP: \"{}\"", excerpt(line, 60));
  }
  status_ = status;
  http10_ = version.ends_with("1.0");
  return {};
}

void ReplyHead::read_field(std::string_view line) {
  const std::size_t colon = line.find(':');
  if ((line.starts_with(' ') || line.starts_with('\t')) && !headers_.empty()) {
    headers_.back().second.append(" ").append(trim(line));
  } else if (colon != std::string_view::npos) {
    headers_.emplace_back(lower_case(trim(line.substr(0, colon))), trim(line.substr(colon + 1)));
  }
}

bool ReplyHead::mentions(std::string_view name, std::string_view word) const {
  return std::ranges::any_of(headers_, [&](const auto& field) {
    return field.first == name && lower_case(field.second).contains(word);
  });
}

bool ReplyHead::chunked() const { return !length() && mentions("transfer-encoding", "chunked"); }

std::optional<std::uint64_t> ReplyHead::length() const {
  if (status_ == 101 || status_ == 204 || status_ == 304) return 0;
  const auto field = std::ranges::find(headers_, "content-length", &Headers::value_type::first);
  if (field == headers_.end() || mentions("transfer-encoding", "chunked")) return std::nullopt;
  return parse_integer<std::uint64_t>(std::string_view(field->second).substr(0, field->second.find(',')));
}

bool ReplyHead::keeps_alive() const {
  return !http10_ && status_ != 101 && !mentions("connection", "close") && (length() || chunked());
}

BodySkipper::BodySkipper(const ReplyHead& head) : left_(head.length().value_or(0)) {
  if (head.length()) next_ = Next::nothing;
  if (head.chunked()) next_ = Next::chunk_size;
}

void BodySkipper::feed(std::string_view bytes) {
  constexpr std::size_t enough_of_a_line = 64;
  while (!bytes.empty()) {
    const std::size_t skipped = std::min<std::uint64_t>(left_, bytes.size());
    left_ -= skipped;
    bytes.remove_prefix(skipped);
    if (next_ == Next::nothing || next_ == Next::anything) return;
    if (take_line(bytes, line_, enough_of_a_line)) read_line();
  }
}

void BodySkipper::read_line() {
  const std::string_view line = trim(line_);
  if (next_ == Next::trailer) {
    if (line.empty()) next_ = Next::nothing;
  } else if (!line.empty()) {  // An empty one follows each chunk.
    const auto size = parse_integer<std::uint64_t>(trim(line.substr(0, line.find(';'))), 16);
    left_ = size.value_or(0);
    if (left_ == 0) next_ = size ? Next::trailer : Next::anything;
  }
  line_.clear();
}

}  // namespace pillion::http
