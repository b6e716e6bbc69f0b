#pragma once

#include "base/complaint.hpp"
#include "base/scheduler.hpp"
#include "base/secret.hpp"
#include "pinboard/credentials.hpp"
#include "pinboard/health.hpp"
#include "pinboard/lease.hpp"

namespace pillion::pinboard {

/// Who this worker is, and its sources of secrets.
struct Identity {
  config::Pinboard settings{};
  std::string client_id{};
  RandomHex random{};
  std::function<void(const std::string&)> learn_secret{};
};

/// Makes the Lease's calls, feeds it the answers, and tells the user what goes wrong.
class Registrar {
 public:
  /// `answered` is called after the Lease has heard. `identity` and `transport` outlive the Registrar.
  Registrar(Scheduler& scheduler, http::Transport& transport, const Identity& identity,
            std::function<void(const CallResult&)> answered);
  Registrar(const Registrar&) = delete;
  Registrar& operator=(const Registrar&) = delete;
  ~Registrar() { transport_.cancel(); }

  Lease& lease() { return lease_; }
  Credentials& credentials() { return credentials_; }
  const Credentials& credentials() const { return credentials_; }

  void advertise(std::string url) { health_.advertised_url = std::move(url); }
  bool advertised() const { return !health_.advertised_url.empty(); }

  void register_with(LoadReport load, const std::vector<std::string>& namespaces,
                     std::vector<instances::Id> held);
  void renew(LoadReport load);
  /// Hangs up, and lets the session run out.
  void go_silent();

  /// Since when Pinboard has known that this worker is draining.
  std::optional<Instant> draining_known_since() const { return draining_known_since_; }

  /// Logs the message unless it repeats the last one, and keeps it for `health`.
  void report_error(std::string message);

  /// With only the members that concern calls to Pinboard filled in.
  Health health() const;

 private:
  void send(http::Request request, LoadReport load, CallResult (*read)(const http::Outcome&));
  void accept(const Grant& grant, LoadReport load);
  void refuse(const Refusal& refusal);
  std::string advice_on_probe() const;
  void warn(std::string_view message);

  Scheduler& scheduler_;
  http::Transport& transport_;
  const Identity& identity_;
  std::function<void(const CallResult&)> answered_;
  Secret token_;
  Credentials credentials_;
  Lease lease_;
  std::optional<Instant> draining_known_since_;
  Health health_;
  Complaint outage_;
  bool error_logged_ = false;
};

}  // namespace pillion::pinboard
