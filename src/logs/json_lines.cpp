#include "logs/json_lines.hpp"

#include "base/json.hpp"
#include "base/json_text.hpp"

namespace pillion::logs {

JsonLines::JsonLines(std::string_view process)
    : after_time_(format(R"(","process":{},"source":")", json::Writer().value(process).take())) {}

void JsonLines::append(std::string& text, const Record& record, Level level) const {
  using json::put;
  constexpr std::size_t fixed_parts = 128;
  const std::size_t start = text.size();
  const std::size_t most = after_time_.size() + fixed_parts + (record.message.size() * json::longest_escape);
  text.resize_and_overwrite(start + most, [&](char* begin, std::size_t /*size*/) {
    char* out = put(put(put(begin + start, R"({"time":")"), record.timestamp), after_time_);
    out = put(put(out, record.source == Source::err ? "stderr" : "stdout"), R"(","level":")");
    out = put(put(out, name_of(level)), R"(","message":")");
    return put(json::put_escaped(out, record.message), "\"}\n") - begin;
  });
}

}  // namespace pillion::logs
