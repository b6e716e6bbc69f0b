#pragma once

#include <functional>

#include "base/time.hpp"
#include "sandbox/model/registration.hpp"

namespace pillion::sandbox {

struct Session {
  std::string id{};
  Registration worker{};  ///< Its headroom and draining follow the renewals; its instances are not kept.
  Instant renewed{};      ///< Or registered.
  Instant expires{};
  std::int64_t renewals = 0;
  bool replaced = false;  ///< Its client has registered again: it keeps its ids to the end of its lease.

  bool alive(Instant now) const { return now < expires; }
  /// Half of the lease has gone without a renewal.
  bool overdue(Instant now) const { return now - renewed > expires - now; }
};

/// What is placed on one worker. The env is empty in single-hostname mode.
struct InstanceKey {
  std::string env{};
  std::string ns{};
  std::string id{};

  auto operator<=>(const InstanceKey&) const = default;
};

/// A model of Pinboard's registry and placement. It does no I/O and reads no clock; a copy is an
/// independent server. A pointer to a session lasts until the next registration.
class PinboardModel {
 public:
  static constexpr std::size_t body_limit = 8U << 20U;
  static constexpr Duration probe_timeout = 2500ms;
  static constexpr std::string_view default_token = "sandbox-pinboard-token";

  struct Options {
    std::map<std::string, Principal, std::less<>> principals{
        {std::string(default_token), {}}};  ///< By token.
    Duration lease = 15s;
    bool hostname_aware = false;
    bool serving = true;
    bool renewal_endpoint = true;  ///< Without it, the renewal call gets 404.
  };

  /// `seed` decides the session ids.
  explicit PinboardModel(std::uint64_t seed = 0) : tokens_(seed) {}

  /// Sends `Registration::probe` and gives the worker's answer, if one came in time.
  using Prober = std::function<std::optional<Response>(const Registration&)>;

  /// Any call under /registry/, for a caller whose probe takes no time. Without a prober, a probe fails.
  Response handle(const Request& request, Instant now, const Prober& prober = {});

  /// A register call in two steps, between which the caller makes the probe.
  std::expected<Registration, Response> begin_registration(const Request& request) const;
  Response finish_registration(Registration call, const std::optional<Response>& probe_answer, Instant now);

  /// The session that gets a request for the id, which is placed if no one holds it; or the refusal.
  /// `hostname` counts in hostname-aware mode only.
  std::expected<const Session*, Response> place(std::string_view ns, std::string_view id, Instant now,
                                                std::string_view hostname = {});

  /// An operator's drain. At its deadline, if it has one, the client's ids are released.
  void drain(const std::string& client_id, std::optional<Instant> deadline = {}) {
    drains_[client_id] = deadline;
  }
  void undrain(const std::string& client_id) { drains_.erase(client_id); }
  /// Ends a lease at once. False if there is no such session.
  bool expire(std::string_view session_id, Instant now);

  /// Oldest first. The oldest dead ones are forgotten once there are hundreds.
  const std::vector<Session>& sessions() const { return sessions_; }
  const Session* find_session(std::string_view id) const;
  /// Null if the id was never placed, its session has died, or a drain has released it.
  const Session* holder(const InstanceKey& key, Instant now) const;
  /// Every id that has a holder.
  std::vector<std::pair<InstanceKey, const Session*>> placements(Instant now) const;
  bool is_drained(const Session& session) const { return drains_.contains(session.worker.client_id); }
  bool is_superseded(const Session& session) const;

  Options options;

 private:
  /// What a (hostname, namespace) or an env is bound to.
  struct Bound {
    std::string value;
    std::int64_t epoch = 0;
    Instant closed_until{};
  };

  std::expected<const Principal*, Response> admit(const Request& request) const;
  Response renew(const Request& request, Instant now);
  std::optional<std::string> find_conflict(const Registration& call) const;
  void bind(const Registration& call, Instant now);
  std::vector<InstanceKey> reclaim(const Session& session, Instant now);
  Response lease_response(const Session& session, const std::vector<InstanceKey>& duplicates,
                          Instant now) const;
  Session* edit_session(std::string_view id);
  Session* roomiest(const InstanceKey& key, std::string_view hostname, Instant now);
  bool is_released(const Session& session, Instant now) const;

  TokenSource tokens_;
  std::vector<Session> sessions_;
  std::map<InstanceKey, std::string> rows_;  ///< The session that last owned each id.
  std::map<std::string, std::string> accounts_;
  std::map<std::string, std::optional<Instant>> drains_;
  std::map<std::pair<std::string, std::string>, Bound> env_bindings_;
  std::map<std::string, Bound> takeover_bindings_;
};

}  // namespace pillion::sandbox
