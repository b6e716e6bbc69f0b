// Who holds each id, and who gets the next one.
#include <algorithm>

#include "base/text.hpp"
#include "sandbox/model/pinboard.hpp"

namespace pillion::sandbox {

std::expected<const Session*, Response> PinboardModel::place(std::string_view ns, std::string_view id,
                                                             Instant now, std::string_view hostname) {
  const std::string host = options.hostname_aware ? lower_case(hostname) : "";
  const auto binding = env_bindings_.find({host, std::string(ns)});
  if (binding == env_bindings_.end()) return refusal(503, "no worker has registered this namespace");
  const InstanceKey key{binding->second.value, std::string(ns), std::string(id)};

  if (const Session* owner = holder(key, now)) {
    if (owner->worker.hostname == host) return owner;
    constexpr std::string_view elsewhere = "the id is held on another hostname";
    if (takeover_bindings_.at(key.env).value == "deny") return refusal(409, elsewhere);
    // How a wind-down reaches a worker is not documented, so the id waits for its holder to leave.
    return refusal(503, elsewhere);
  }
  if (now < binding->second.closed_until)
    return refusal(503, "the hostname was displaced less than a lease ago");
  Session* chosen = roomiest(key, host, now);
  if (!chosen) return refusal(503, "no worker takes new ids");
  chosen->worker.headroom -= 1;  // Until its next renewal says otherwise.
  rows_[key] = chosen->id;
  return chosen;
}

Session* PinboardModel::roomiest(const InstanceKey& key, std::string_view hostname, Instant now) {
  Session* best = nullptr;
  for (Session& session : sessions_) {
    const Registration& worker = session.worker;
    if (!session.alive(now) || session.replaced || worker.draining || is_drained(session)) continue;
    if (worker.hostname != hostname || !worker.envs.contains(key.ns) || is_superseded(session)) continue;
    if (!best || worker.headroom > best->worker.headroom) best = &session;
  }
  return best;
}

bool PinboardModel::expire(std::string_view session_id, Instant now) {
  Session* session = edit_session(session_id);
  if (session) session->expires = std::min(session->expires, now);
  return session != nullptr;
}

const Session* PinboardModel::find_session(std::string_view id) const {
  const auto found = std::ranges::find(sessions_, id, &Session::id);
  return found == sessions_.end() ? nullptr : &*found;
}

Session* PinboardModel::edit_session(std::string_view id) { return const_cast<Session*>(find_session(id)); }

const Session* PinboardModel::holder(const InstanceKey& key, Instant now) const {
  const auto row = rows_.find(key);
  const Session* owner = row == rows_.end() ? nullptr : find_session(row->second);
  return owner && owner->alive(now) && !is_released(*owner, now) ? owner : nullptr;
}

std::vector<std::pair<InstanceKey, const Session*>> PinboardModel::placements(Instant now) const {
  std::vector<std::pair<InstanceKey, const Session*>> held;
  for (const auto& [key, session_id] : rows_) {
    if (const Session* owner = holder(key, now)) held.emplace_back(key, owner);
  }
  return held;
}

bool PinboardModel::is_released(const Session& session, Instant now) const {
  const auto drain = drains_.find(session.worker.client_id);
  return drain != drains_.end() && drain->second && *drain->second <= now;
}

bool PinboardModel::is_superseded(const Session& session) const {
  const Registration& worker = session.worker;
  return std::ranges::any_of(worker.envs, [&](const auto& entry) {
    const auto& [ns, env] = entry;
    return env_bindings_.at({worker.hostname, ns}).value != env ||
           takeover_bindings_.at(env).value != worker.takeover;
  });
}

}  // namespace pillion::sandbox
