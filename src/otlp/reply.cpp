#include "otlp/reply.hpp"

#include <algorithm>
#include <ctime>
#include <protozero/pbf_reader.hpp>

#include "base/json.hpp"
#include "base/text.hpp"
#include "config/headers.hpp"
#include "logs/masks.hpp"

namespace pillion::otlp {
namespace {

std::string header_of(const http::Response& response, std::string_view name) {
  const auto found = std::ranges::find(response.headers, name, &http::Headers::value_type::first);
  return found == response.headers.end() ? "" : std::string(trim(found->second));
}

/// A number of seconds, or a date.
std::optional<Duration> wait_asked_by(const std::string& text, WallTime now) {
  auto seconds = parse_integer<std::int64_t>(text);
  if (std::tm date{}; !seconds && ::strptime(text.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &date) != nullptr)
    seconds = ::timegm(&date) - std::chrono::system_clock::to_time_t(now);
  return seconds.transform(
      [](std::int64_t count) -> Duration { return std::clamp<std::int64_t>(count, 0, 3600) * 1s; });
}

/// Both an ExportLogsPartialSuccess and a Status have a number first and a text second.
struct NumberAndText {
  std::int64_t number = 0;
  std::string_view text{};
};

/// The last of each kind of field with these numbers. What is malformed is passed over.
NumberAndText read_fields(std::string_view message, protozero::pbf_tag_type text_field) {
  using protozero::pbf_wire_type;
  NumberAndText read;
  try {
    for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
      if (reader.tag_and_type() == protozero::tag_and_type(1U, pbf_wire_type::varint)) {
        read.number = reader.get_int64();
      } else if (reader.tag_and_type() ==
                 protozero::tag_and_type(text_field, pbf_wire_type::length_delimited)) {
        const protozero::data_view text = reader.get_view();
        read.text = {text.data(), text.size()};
      } else {
        reader.skip();
      }
    }
  } catch (const protozero::exception&) {
    return {};
  }
  return read;
}

Reply read_success(const http::Response& response, const std::string& type) {
  if (type.starts_with("text/html"))
    return {Reply::Kind::refused, "it answers with a web page, so the URL is not that of an OTLP receiver"};
  NumberAndText partial = read_fields(read_fields(response.body, 1).text, 2);
  // Some answer in JSON whatever they were sent, where a count is a number or a string.
  const auto document = json::parse(
      type.starts_with("application/json") ? std::string_view(response.body).substr(0, 65536) : "");
  if (const json::Value* object = document ? json::find(*document, "partialSuccess") : nullptr) {
    const auto written =
        parse_integer<std::int64_t>(json::string_at(*object, "rejectedLogRecords").value_or(""));
    partial = {json::integer_at(*object, "rejectedLogRecords").value_or(written.value_or(0)),
               json::string_at(*object, "errorMessage").value_or("")};
  }
  if (partial.number <= 0) return {};
  return {Reply::Kind::accepted, partial.text.empty() ? "it gives no reason" : std::string(partial.text),
          static_cast<std::uint64_t>(partial.number)};
}

std::string reason_in(const http::Response& response, const std::string& type) {
  if (response.status == 401 || response.status == 403) return "check otlp.headers_file";
  if (response.status / 100 == 3) return "redirects are not followed, so give the final URL";
  if (type.starts_with("text/html")) return "";
  return std::string(trim(type.contains("protobuf") ? read_fields(response.body, 2).text : response.body));
}

Reply read_outcome(const http::Outcome& outcome, WallTime now) {
  using enum Reply::Kind;
  if (!outcome)
    return {outcome.error().stage == http::Failure::Stage::timeout ? timed_out : try_again,
            outcome.error().message};
  const std::string type = lower_case(header_of(*outcome, "content-type"));
  if (outcome->ok()) return read_success(*outcome, type);

  const int status = outcome->status;
  const std::string reason = reason_in(*outcome, type);
  Reply reply{status == 413 ? too_large : refused,
              format("HTTP {}{}{}", status, reason.empty() ? "" : ": ", reason)};
  if (status == 429 || (status >= 502 && status <= 504)) {
    reply.kind = try_again;
    reply.retry_after = wait_asked_by(header_of(*outcome, "retry-after"), now);
  }
  return reply;
}

}  // namespace

Reply read_reply(const http::Outcome& outcome, const config::Headers& sent, WallTime now) {
  Reply reply = read_outcome(outcome, now);
  if (reply.message.empty()) return reply;
  logs::Masks masks;
  for (const std::string& secret : config::secrets_in(sent)) masks.add(secret);
  std::string hidden;
  masks.hide(reply.message, reply.message.size(), 0, hidden);
  reply.message = excerpt(hidden);
  return reply;
}

}  // namespace pillion::otlp
