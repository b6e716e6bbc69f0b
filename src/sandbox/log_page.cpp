#include "sandbox/log_page.hpp"

#include <algorithm>

#include "base/json.hpp"

namespace pillion::sandbox {
namespace {

/// Lines by their index, up to but without `end`.
struct LineRange {
  std::size_t begin = 0;
  std::size_t end = 0;
};

bool has_room(std::size_t lines, std::size_t bytes) { return lines < 500 && bytes < 64U << 10U; }

LineRange page_from(const LogStore& logs, std::size_t begin) {
  std::size_t end = begin;
  for (std::size_t bytes = 0; end < logs.size() && has_room(end - begin, bytes); ++end)
    bytes += logs.at(end).message.size();
  return {begin, end};
}

LineRange page_up_to(const LogStore& logs, std::size_t end) {
  std::size_t begin = end;
  for (std::size_t bytes = 0; begin > 0 && has_room(end - begin, bytes); --begin)
    bytes += logs.at(begin - 1).message.size();
  return {begin, end};
}

LineRange page_asked_for(const LogStore& logs, const Request& request) {
  if (const auto after = request.query_integer("after", -1); after >= 0)
    return page_from(logs, logs.count_through(after));
  if (const auto line = request.query_integer("line", 0); line > 0)
    return page_from(logs, std::min<std::size_t>(line - 1, logs.size()));
  const auto before = request.query_integer("before", 0);
  return page_up_to(logs, before > 0 ? logs.count_through(before - 1) : logs.size());
}

}  // namespace

std::string log_page_json(const LogStore& logs, const Request& request) {
  const auto [begin, end] = page_asked_for(logs, request);
  json::Writer out;
  out.begin_object().field("earlier", begin).field("total", logs.size()).key("lines").begin_array();
  for (std::size_t index = begin; index < end; ++index) {
    const LogLine line = logs.at(index);
    out.begin_object().field("sequence", line.sequence).field("timestamp", line.timestamp);
    out.field("source", line.source).field("message", line.message).end_object();
  }
  return out.end_array().end_object().take();
}

}  // namespace pillion::sandbox
