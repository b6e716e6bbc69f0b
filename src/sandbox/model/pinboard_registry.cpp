// The calls that workers make: registration and renewal.
#include <algorithm>

#include "sandbox/model/fields.hpp"
#include "sandbox/model/pinboard.hpp"

namespace pillion::sandbox {
namespace {

constexpr std::size_t sessions_remembered = 500;

}  // namespace

Response PinboardModel::handle(const Request& request, Instant now, const Prober& prober) {
  if (request.match("POST", "/registry/register")) {
    auto call = begin_registration(request);
    if (!call) return call.error();
    const auto answer = prober ? prober(*call) : std::nullopt;
    return finish_registration(std::move(*call), answer, now);
  }
  if (request.match("POST", "/registry/heartbeat") && options.renewal_endpoint) return renew(request, now);
  return error_response(404, "not found");
}

std::expected<const Principal*, Response> PinboardModel::admit(const Request& request) const {
  const auto principal = options.principals.find(request.bearer_token());
  if (principal == options.principals.end()) return refusal(401, "unauthorized");
  if (!principal->second.worker_scope) return refusal(403, "forbidden");
  if (!options.serving) return refusal(503, "not the serving fleet");
  if (request.body.size() > body_limit) return refusal(413, "body too large");
  return &principal->second;
}

std::expected<Registration, Response> PinboardModel::begin_registration(const Request& request) const {
  const auto principal = admit(request);
  if (!principal) return std::unexpected(principal.error());
  return parse_registration(request.body, **principal, options.hostname_aware);
}

Response PinboardModel::finish_registration(Registration call, const std::optional<Response>& probe_answer,
                                            Instant now) {
  if (!probe_answer || !call.is_proved_by(*probe_answer))
    return error_response(400, "registration probe failed");
  if (const auto conflict = find_conflict(call)) return error_response(409, *conflict);
  bind(call, now);

  for (Session& earlier : sessions_) earlier.replaced |= earlier.worker.client_id == call.client_id;
  Session session{
      .id = tokens_.next(), .worker = std::move(call), .renewed = now, .expires = now + options.lease};
  const std::vector<InstanceKey> duplicates = reclaim(session, now);
  session.worker.instances.clear();

  if (sessions_.size() >= sessions_remembered && !sessions_.front().alive(now))
    sessions_.erase(sessions_.begin());
  return lease_response(sessions_.emplace_back(std::move(session)), duplicates, now);
}

std::optional<std::string> PinboardModel::find_conflict(const Registration& call) const {
  const auto owner = accounts_.find(call.client_id);
  if (owner != accounts_.end() && owner->second != call.account) return "client belongs to another account";

  const auto blocker = [&](const auto& bindings, const auto& key, const std::string& value) -> const Bound* {
    const auto found = bindings.find(key);
    const bool blocks =
        found != bindings.end() && found->second.value != value && found->second.epoch >= call.epoch;
    return blocks ? &found->second : nullptr;
  };
  constexpr std::string_view cure = "— register with a higher epoch to displace";
  for (const auto& [ns, env] : call.envs) {
    if (const Bound* bound = blocker(env_bindings_, std::pair(call.hostname, ns), env)) {
      return format("hostname {} is bound to env {} at epoch {}, not {} {}", call.hostname, bound->value,
                    bound->epoch, env, cure);
    }
  }
  for (const auto& [ns, env] : call.envs) {
    if (const Bound* bound = blocker(takeover_bindings_, env, call.takeover)) {
      return format("env {} agreed takeover {} at epoch {}, not {} {}", env, bound->value, bound->epoch,
                    call.takeover, cure);
    }
  }
  return std::nullopt;
}

void PinboardModel::bind(const Registration& call, Instant now) {
  accounts_[call.client_id] = call.account;
  const auto write = [&](Bound& bound, const std::string& value) {
    if (!bound.value.empty() && bound.value != value) bound.closed_until = now + options.lease;
    bound.value = value;
    bound.epoch = std::max(bound.epoch, call.epoch);
  };
  for (const auto& [ns, env] : call.envs) {
    write(env_bindings_[{call.hostname, ns}], env);
    write(takeover_bindings_[env], call.takeover);
  }
}

std::vector<InstanceKey> PinboardModel::reclaim(const Session& session, Instant now) {
  const Registration& call = session.worker;
  const Session* previous = find_session(call.previous_session);
  const bool may_reclaim =
      previous != nullptr && previous->worker.account == call.account && !is_released(*previous, now);
  std::vector<InstanceKey> duplicates;
  for (const auto& [ns, ids] : call.instances) {
    for (const std::string& id : ids) {
      InstanceKey key{call.envs.at(ns), ns, id};
      const auto row = rows_.find(key);
      if (may_reclaim && row != rows_.end() && (row->second == previous->id || row->second == session.id)) {
        row->second = session.id;
      } else {
        duplicates.push_back(std::move(key));
      }
    }
  }
  return duplicates;
}

Response PinboardModel::renew(const Request& request, Instant now) {
  const auto principal = admit(request);
  if (!principal) return principal.error();
  const auto document = json::parse(request.body);
  if (!document) return error_response(400, "invalid json");

  bool valid = true;
  const Fields fields(*document, valid);
  Session* session = edit_session(fields.required(fields.text("sessionId")));
  const double headroom = fields.required(fields.number("headroom"));
  const bool draining = fields.required(fields.flag("draining"));
  if (!valid) return error_response(400, "expected { sessionId, headroom, draining }");
  if (!session || !session->alive(now) || session->worker.account != (*principal)->account) {
    return error_response(410, "unknown session");
  }
  session->worker.headroom = headroom;
  session->worker.draining = draining;
  session->renewed = now;
  session->expires = now + options.lease;
  ++session->renewals;
  return lease_response(*session, {}, now);
}

Response PinboardModel::lease_response(const Session& session, const std::vector<InstanceKey>& duplicates,
                                       Instant now) const {
  json::Writer out;
  out.begin_object().field("sessionId", session.id).field("expiresInMs", options.lease / 1ms);
  out.field("draining", session.worker.draining || is_drained(session));
  if (const auto drain = drains_.find(session.worker.client_id); drain != drains_.end() && drain->second) {
    out.field("drainDeadline", std::max(0.0, to_seconds(*drain->second - now)));
  }
  if (is_superseded(session)) out.field("superseded", true);
  if (!duplicates.empty()) {
    out.key("duplicates").begin_array();
    for (const InstanceKey& key : duplicates)
      out.begin_object().field("ns", key.ns).field("id", key.id).end_object();
    out.end_array();
  }
  return json_response(out.end_object().take());
}

}  // namespace pillion::sandbox
