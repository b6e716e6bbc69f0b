#include "sandbox/call_log.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"

namespace pillion::sandbox {
namespace {

constexpr std::size_t calls_kept = 100'000;
constexpr std::size_t body_bytes_kept = 64U << 20U;

/// As JSON where it is JSON, else as text; null when there is none.
void write_body(json::Writer& out, std::string_view body) {
  if (body.empty()) {
    out.null();
  } else if (!body.contains('\0') && json::parse(body)) {
    out.raw(body);
  } else {
    out.value(printable(body));
  }
}

}  // namespace

std::int64_t CallLog::begin(const Request& request, Instant now) {
  calls_.push_back({.request = request, .body_size = request.body.size(), .arrived = now});
  body_bytes_ += request.body.size();
  trim();
  return forgotten_ + std::ssize(calls_);
}

void CallLog::finish(std::int64_t number, const std::optional<Response>& response, Instant now) {
  if (number <= forgotten_) return;
  Entry& call = calls_[number - forgotten_ - 1];
  call.finished = now;
  if (!response) return;
  call.status = response->status;
  if (number > stripped_) call.reply = response->body;
  body_bytes_ += call.reply.size();
}

void CallLog::trim() {
  const bool too_many = calls_.size() > calls_kept;
  while (body_bytes_ > body_bytes_kept || (too_many && stripped_ == forgotten_)) {
    Entry& call = calls_[stripped_++ - forgotten_];
    body_bytes_ -= std::exchange(call.request.body, {}).size() + std::exchange(call.reply, {}).size();
  }
  if (!too_many) return;
  calls_.pop_front();
  ++forgotten_;
}

std::string CallLog::json_after(std::int64_t number) const {
  json::Writer out;
  out.begin_object().key("calls").begin_array();
  for (std::int64_t index = std::max(number, forgotten_) - forgotten_; index < std::ssize(calls_); ++index) {
    const Entry& call = calls_[index];
    out.begin_object().field("number", forgotten_ + index + 1).field("method", call.request.method);
    out.field("target", printable(call.request.target)).key("headers").begin_object();
    for (const auto& [name, value] : call.request.headers) out.field(lower_case(name), printable(value));
    out.end_object()
        .field("size", call.body_size)
        .field("arrived", to_seconds(call.arrived.time_since_epoch()));
    if (call.finished) out.field("finished", to_seconds(call.finished->time_since_epoch()));
    write_body(out.field("status", call.status).key("body"), call.request.body);
    write_body(out.key("reply"), call.reply);
    out.end_object();
  }
  return out.end_array().end_object().take();
}

}  // namespace pillion::sandbox
