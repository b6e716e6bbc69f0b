#pragma once

#include <string>
#include <string_view>

#include "pinboard/wire.hpp"

/// Everything that Pillion assumes about Pinboard and that no real Pinboard has confirmed.
/// The user's guide lists the same; change both together.
namespace pillion::pinboard {

/// Assumed: a lease is renewed by POST /registry/heartbeat with {sessionId, headroom, draining}.
http::Request renewal_call(const config::Pinboard& settings, const std::string& token,
                           const SessionId& session, LoadReport load);

/// Assumed: a 2xx with an empty or JSON-object body renews, and a dead session gets some 4xx.
CallResult read_renewal(const http::Outcome& outcome);

/// Assumed: being superseded shows as `superseded: true`, or as an `error` with that word.
bool says_superseded(const http::Response& response);

// Assumed: Pinboard places a session's ids elsewhere no sooner than a whole lease after its last renewal.
inline Duration renewal_interval(Duration lease) { return lease / 5; }
inline Duration eviction_begins(Duration lease) { return lease * 2 / 3; }
inline Duration eviction_forced(Duration lease) { return lease * 13 / 15; }

/// Assumed: a request is forwarded as /{namespace}/{id}/{rest}?query, with the secret of the session that
/// holds the id, and Pinboard takes an id to be its segment with the percent-escapes undone.
class ForwardedPath {
 public:
  /// Allocates only for a target longer than any before it.
  void read(std::string_view target);

  // Decoded, and valid until the next `read`.
  std::string_view space() const { return std::string_view(id_).substr(0, space_size_); }
  std::string_view id() const { return id_; }  ///< With its namespace, as in "/threads/abc".

  bool has_id() const { return id_.size() > space_size_ + 1; }

  /// How many bytes of the target spell the namespace and the id.
  std::size_t prefix_size() const { return prefix_size_; }

  /// False if the child could take it for another id's path: through "..", or a broken escape in the id.
  bool safe() const { return safe_; }

 private:
  std::string id_;
  std::string rest_;
  std::size_t space_size_ = 0;
  std::size_t prefix_size_ = 0;
  bool safe_ = false;
};

}  // namespace pillion::pinboard
