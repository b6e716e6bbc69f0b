#include "pinboard/wire.hpp"

#include <algorithm>
#include <map>

#include "base/json.hpp"
#include "base/text.hpp"
#include "pinboard/assumptions.hpp"

namespace pillion::pinboard {
namespace {

void write_instances(json::Writer& out, const std::vector<instances::Id>& ids) {
  std::map<std::string_view, std::vector<std::string_view>> names;
  for (const instances::Id& id : ids) names[id.space()].push_back(id.name());
  out.key("instances").begin_object();
  for (const auto& [space, in_space] : names) out.array_field(space, in_space);
  out.end_object();
}

/// A Pinboard in single-hostname mode refuses all of these, so only those configured are sent.
void write_binding(json::Writer& out, const config::Pinboard& settings,
                   const std::vector<std::string>& namespaces) {
  if (!settings.hostname.empty()) out.field("hostname", settings.hostname);
  if (!settings.env.empty()) out.field("env", settings.env);
  if (!settings.envs.empty()) {
    out.key("envs").begin_object();
    for (const auto& [space, env] : settings.envs) {
      if (std::ranges::count(namespaces, space) > 0) out.field(space, env);
    }
    out.end_object();
  }
  if (settings.takeover) out.field("takeover", name_of(*settings.takeover));
  if (settings.epoch) out.field("epoch", *settings.epoch);
}

/// Cut to a day, which keeps all arithmetic on it in range and only ever makes Pillion more careful.
Duration from_seconds(double seconds) {
  return std::chrono::duration_cast<Duration>(
      std::chrono::duration<double>(std::clamp(seconds, 0.0, 86400.0)));
}

}  // namespace

http::Request registry_call(const config::Pinboard& settings, std::string_view path, const std::string& token,
                            std::string body) {
  return {.method = "POST",
          .target = settings.url.target_with(path),
          .headers = {{"Authorization", "Bearer " + token}},
          .body = std::move(body)};
}

http::Request register_call(const config::Pinboard& settings, const std::string& token,
                            const Registration& registration) {
  json::Writer out;
  out.begin_object();
  if (!registration.client_id.empty()) out.field("clientId", registration.client_id);
  out.field("secret", registration.secret).array_field("namespaces", registration.namespaces);
  out.field("advertiseUrl", registration.advertised_url);
  out.field("headroom", registration.load.headroom).field("draining", registration.load.draining);
  out.field("challenge", registration.challenge).field("challengeValue", registration.challenge_value);
  if (!registration.instances.empty()) write_instances(out, registration.instances);
  if (registration.previous) out.field("prevSessionId", registration.previous->text);
  write_binding(out, settings, registration.namespaces);
  return registry_call(settings, "/registry/register", token, out.end_object().take());
}

Result<> check_namespaces(const config::Pinboard& settings, const std::vector<std::string>& namespaces) {
  for (const auto& [space, env] : settings.envs) {
    if (std::ranges::count(namespaces, space) == 0) {
      return fail("pinboard.envs names {}, which is not among the namespaces that are linked so far ({})",
                  space, join(namespaces, ", "));
    }
  }
  return {};
}

Result<Grant> read_grant(std::string_view body) {
  constexpr std::size_t longest_session_id = 256;
  std::vector<instances::Id> duplicates;
  bool all_named = true;
  const auto reply = json::parse_reply(body, "duplicates", [&](const json::Value& entry) {
    const auto space = json::string_at(entry, "ns");
    const auto name = json::string_at(entry, "id");
    all_named = all_named && space && name;
    if (!space || !name) return false;
    auto id = instances::Id::parse(format("{}/{}", *space, *name));
    if (id) duplicates.push_back(std::move(*id));
    return id.has_value();
  });
  if (!reply && reply.error().code != 0) return std::unexpected(reply.error());
  if (!reply || !reply->IsObject()) return fail("it is no JSON object: {}", excerpt(body, 80));
  const json::Value* list = json::find(*reply, "duplicates");
  if (list && !list->IsNull() && !list->IsArray()) return fail("duplicates is not a list");
  if (!all_named) return fail("a duplicate has no ns or no id");

  Grant grant{.draining = json::bool_at(*reply, "draining").value_or(false),
              .duplicates = std::move(duplicates)};
  const std::string_view session = json::string_at(*reply, "sessionId").value_or("");
  if (!session.empty() && session.size() <= longest_session_id && printable(session) == session) {
    grant.session = SessionId{std::string(session)};
  }
  if (const auto length = json::number_at(*reply, "expiresInMs"); length && *length >= 1) {
    grant.length = from_seconds(*length / 1000);
  }
  if (const auto left = json::number_at(*reply, "drainDeadline")) grant.drain_deadline = from_seconds(*left);
  return grant;
}

CallResult read_registration(const http::Outcome& outcome) {
  if (outcome && says_superseded(*outcome)) return std::unexpected(superseded_refusal());
  if (!outcome || !outcome->ok()) return std::unexpected(refusal_for(outcome));
  auto grant = read_grant(outcome->body);
  if (grant && (!grant->session || !grant->length)) grant = fail("it lacks sessionId or expiresInMs");
  if (grant) return std::move(*grant);
  if (is_shortage(grant.error().code)) return std::unexpected(shortage_refusal(grant.error()));
  return std::unexpected(Refusal{
      .kind = Refusal::Kind::rejected,
      .message = format("the reply is not Pinboard's ({}); check pinboard.url", grant.error().message)});
}

}  // namespace pillion::pinboard
