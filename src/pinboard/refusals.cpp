// Pinboard's errors, and what the user can do about each.
#include <algorithm>
#include <array>

#include "base/json.hpp"
#include "base/text.hpp"
#include "pinboard/wire.hpp"

namespace pillion::pinboard {
namespace {

using enum Refusal::Kind;

struct KnownError {
  int status;
  std::string_view error;  ///< A part of it. Empty matches any.
  Refusal::Kind kind;
  std::string_view advice;
};

/// The documented errors. The first match counts.
constexpr auto known_errors = std::to_array<KnownError>({
    {401, "", credential, "check PINBOARD_WORKER_TOKEN or pinboard.token_file"},
    {403, "namespace not allowed", rejected, "change namespaces, or use a token whose claim has this one"},
    {403, "advertiseUrl port not allowed", rejected,
     "set pinboard.listen or pinboard.advertise_url to a port in the token's allowedPorts"},
    {403, "advertiseUrl", rejected, "set pinboard.advertise_url to an http or https URL without credentials"},
    {403, "backend host not allowed", rejected,
     "set pinboard.advertise_url to a host in the token's allowedBackendHosts"},
    {403, "hostname not allowed", rejected, "change pinboard.hostname, or use a token whose claim has it"},
    {403, "env not allowed", rejected,
     "change pinboard.env or pinboard.envs, or use a token whose claim has it"},
    {403, "", credential, "the token needs the pinboard:worker scope and a well-formed pinboard claim"},
    {503, "not the serving fleet", transient, "if this lasts, point pinboard.url at the fleet that serves"},
    {413, "", too_large, "Pillion evicts its ids; if a proxy is in front of Pinboard, let it pass 8 MiB"},
    {400, "invalid json", rejected, "something between Pillion and Pinboard changes the request's body"},
    {400, "expected {", rejected,
     "if that names hostname, set pinboard.hostname; if not, this Pinboard speaks another version"},
    {400, "namespace must be", rejected, "write each of namespaces like /threads"},
    {400, "hostname is required", rejected, "set pinboard.hostname"},
    {400, "invalid hostname", rejected, "remove *, /, : and white space from pinboard.hostname"},
    {400, "invalid env", rejected, "remove *, /, : and white space from pinboard.env and pinboard.envs"},
    {400, "envs key", rejected, "give pinboard.envs only keys that are in namespaces"},
    {400, "instances key", too_large, "Pillion evicts the ids of the namespaces that it served before"},
    {400, "require hostname-aware mode", rejected, "unset pinboard.hostname, env, envs, takeover and epoch"},
    {400, "registration probe failed", probe_failed, ""},
    {409, "another account", rejected, "set another pinboard.client_id, or use the token that first had it"},
    {409, "is bound to env", rejected,
     "set pinboard.env to that env, or raise pinboard.epoch to displace the deployment that has it"},
    {409, "agreed takeover", rejected,
     "set pinboard.takeover as agreed, or raise pinboard.epoch to displace the deployment that has it"},
});

std::optional<Duration> retry_after(const http::Response& response) {
  constexpr unsigned longest = 300;
  for (const auto& [name, value] : response.headers) {
    if (name != "retry-after") continue;
    if (const auto seconds = parse_integer<unsigned>(trim(value))) {
      return std::chrono::seconds(std::min(*seconds, longest));
    }
  }
  return std::nullopt;
}

KnownError look_up_error(int status, std::string_view error) {
  const auto* found = std::ranges::find_if(known_errors, [&](const KnownError& known) {
    return known.status == status && error.contains(known.error);
  });
  if (found != known_errors.end()) return *found;
  if (status == 408 || status == 429 || status >= 500) return {status, "", transient, ""};
  return {status, "", rejected, "check that pinboard.url is Pinboard's own, with no redirect"};
}

}  // namespace

std::string error_of(const http::Response& response) {
  const auto reply = json::parse_reply(response.body);
  return excerpt((reply ? json::string_at(*reply, "error") : std::nullopt).value_or(response.body), 300);
}

Refusal refusal_for(const http::Outcome& outcome) {
  if (!outcome) return {.kind = transient, .message = "no answer: " + outcome.error().message};
  const std::string error = error_of(*outcome);
  const KnownError known = look_up_error(outcome->status, error);
  return {.kind = known.kind,
          .message = format("it answered {}{}{}{}{}", outcome->status, error.empty() ? "" : " ", error,
                            known.advice.empty() ? "" : "; ", known.advice),
          .retry_after = retry_after(*outcome)};
}

Refusal shortage_refusal(const Error& shortage) {
  return {.kind = transient, .message = "its answer could not be read: " + shortage.message};
}

Refusal superseded_refusal() {
  return {
      .kind = Refusal::Kind::superseded,
      .message = "superseded by a deployment with a higher epoch, so Pillion evicts its ids and goes silent"};
}

}  // namespace pillion::pinboard
