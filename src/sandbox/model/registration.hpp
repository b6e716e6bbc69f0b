#pragma once

#include <map>

#include "base/url.hpp"
#include "sandbox/model/message.hpp"

namespace pillion::sandbox {

/// Whom a bearer token stands for, and what its `pinboard` claim allows. An empty list allows anything.
struct Principal {
  std::string account = "sandbox";
  bool worker_scope = true;  ///< False stands for a malformed claim as well.
  std::vector<std::string> namespaces{};
  std::vector<std::string> backend_hosts{};
  std::vector<std::uint16_t> ports{};
  std::vector<std::string> hostnames{};
  std::vector<std::string> envs{};
};

/// A register call that has passed every check before the challenge probe.
struct Registration {
  std::string account{};
  std::string client_id{};
  std::string secret{};
  std::vector<std::string> namespaces{};
  Url advertise_url{};
  double headroom = 0;
  bool draining = false;
  std::string challenge{};
  std::string challenge_value{};
  std::map<std::string, std::vector<std::string>> instances{};
  std::string previous_session{};
  std::string hostname{};                     ///< Empty in single-hostname mode.
  std::map<std::string, std::string> envs{};  ///< For every namespace; empty values in single-hostname mode.
  std::string takeover = "wind_down";
  std::int64_t epoch = 0;

  /// The challenge probe, to be sent to `advertise_url.server`.
  Request probe() const;
  bool is_proved_by(const Response& answer) const;
};

/// Makes the checks from "invalid json" up to the probe, in their documented order.
std::expected<Registration, Response> parse_registration(std::string_view body, const Principal& principal,
                                                         bool hostname_aware);

}  // namespace pillion::sandbox
