#include "pinboard/assumptions.hpp"

#include "base/json.hpp"
#include "base/text.hpp"

namespace pillion::pinboard {
namespace {

/// Some servers take "\" for "/", and some drop what follows ";" in a segment.
bool climbs(std::string_view path) {
  for (std::size_t at = path.find(".."); at != std::string_view::npos; at = path.find("..", at + 1)) {
    const bool begins = at == 0 || std::string_view("/\\").contains(path[at - 1]);
    if (begins && (at + 2 == path.size() || std::string_view("/\\;").contains(path[at + 2]))) return true;
  }
  return false;
}

}  // namespace

http::Request renewal_call(const config::Pinboard& settings, const std::string& token,
                           const SessionId& session, LoadReport load) {
  json::Writer out;
  out.begin_object().field("sessionId", session.text);
  out.field("headroom", load.headroom).field("draining", load.draining);
  return registry_call(settings, "/registry/heartbeat", token, out.end_object().take());
}

CallResult read_renewal(const http::Outcome& outcome) {
  if (!outcome) return std::unexpected(refusal_for(outcome));
  if (says_superseded(*outcome)) return std::unexpected(superseded_refusal());
  if (outcome->ok()) {
    auto grant = trim(outcome->body).empty() ? Grant{} : read_grant(outcome->body);
    if (grant) return std::move(*grant);
    if (is_shortage(grant.error().code)) return std::unexpected(shortage_refusal(grant.error()));
  }
  const int status = outcome->status;
  if (status == 401 || status == 403 || status == 429 || status >= 500)
    return std::unexpected(refusal_for(outcome));
  return std::unexpected(Refusal{.kind = Refusal::Kind::session_lost,
                                 .message = format("it answered {} {}", status, error_of(*outcome))});
}

bool says_superseded(const http::Response& response) {
  const auto reply = json::parse_reply(response.body);
  if (!reply) return false;
  // Other errors quote the user's own names, which may have this word in them.
  const std::string_view error = json::string_at(*reply, "error").value_or("");
  const bool quotes = error.contains("not allowed: ") || error.contains("register with a higher epoch");
  return json::bool_at(*reply, "superseded").value_or(false) || (!quotes && error.contains("superseded"));
}

void ForwardedPath::read(std::string_view target) {
  const std::string_view path = target.substr(0, std::min(target.find('?'), target.find('#')));
  const std::size_t space_end = std::min(path.find('/', 1), path.size());
  prefix_size_ = std::min(path.find('/', space_end + 1), path.size());

  id_.clear();
  append_percent_decoded(id_, path.substr(0, space_end));
  space_size_ = id_.size();
  safe_ = append_percent_decoded(id_, path.substr(space_end, prefix_size_ - space_end));

  rest_.clear();
  append_percent_decoded(rest_, path.substr(space_end));
  safe_ = safe_ && !climbs(rest_);
}

}  // namespace pillion::pinboard
