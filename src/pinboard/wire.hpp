#pragma once

#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "http/transport.hpp"
#include "instances/id.hpp"

/// The documented part of Pinboard's protocol: registration. The rest is in assumptions.hpp.
namespace pillion::pinboard {

inline constexpr std::size_t register_body_limit = std::size_t{8} << 20U;

struct SessionId {
  std::string text{};

  bool operator==(const SessionId&) const = default;
};

/// What a worker says of itself in every call.
struct LoadReport {
  std::int64_t headroom = 0;
  bool draining = false;
};

struct Registration {
  std::string client_id{};
  std::string secret{};
  std::vector<std::string> namespaces{};
  std::string advertised_url{};
  LoadReport load{};
  std::string challenge{};
  std::string challenge_value{};
  std::vector<instances::Id> instances{};
  std::optional<SessionId> previous{};
};

/// A lease, new or renewed.
struct Grant {
  std::optional<SessionId> session{};  ///< From a registration.
  std::optional<Duration> length{};
  bool draining = false;
  std::optional<Duration> drain_deadline{};
  std::vector<instances::Id> duplicates{};
};

struct Refusal {
  enum class Kind {
    transient,     ///< The network's or the server's trouble: the same call again, soon.
    credential,    ///< The same call again, with the token read anew.
    rejected,      ///< Somebody has to change something: the same call again, but seldom.
    too_large,     ///< The ids must go before the next registration.
    probe_failed,  ///< Like `rejected`.
    session_lost,  ///< Register again.
    superseded,
  };
  Kind kind = Kind::transient;
  std::string message{};  ///< What happened and what to change.
  std::optional<Duration> retry_after{};
};

using CallResult = std::expected<Grant, Refusal>;

/// A POST to Pinboard with the bearer token.
http::Request registry_call(const config::Pinboard& settings, std::string_view path, const std::string& token,
                            std::string body);

/// An empty client id is left out, which makes a call that Pinboard checks but cannot accept.
http::Request register_call(const config::Pinboard& settings, const std::string& token,
                            const Registration& registration);

/// A slip that the settings alone do not show: a shim brings its own namespaces.
Result<> check_namespaces(const config::Pinboard& settings, const std::vector<std::string>& namespaces);

CallResult read_registration(const http::Outcome& outcome);

/// The members that the replies to both calls share. Fails unless the body is a JSON object.
Result<Grant> read_grant(std::string_view body);

/// The `error` of a reply, or else its whole body. Safe to show.
std::string error_of(const http::Response& response);

/// Why a call did not succeed, what to change, and by which rule to try again.
Refusal refusal_for(const http::Outcome& outcome);

/// For a reply that `says_superseded`.
Refusal superseded_refusal();

/// For a reply that Pillion had no memory to read.
Refusal shortage_refusal(const Error& shortage);

}  // namespace pillion::pinboard
