#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/names.hpp"
#include "base/time.hpp"
#include "http/listener.hpp"

namespace pillion::pinboard {

enum class Phase {
  silent,       ///< No process is ready to serve, so Pinboard is told nothing.
  registering,  ///< There is no lease yet.
  serving,
  draining,    ///< The ids held are served, and Pinboard places no new ones.
  fenced,      ///< The lease is running out or a drain's deadline has come: requests get 503.
  superseded,  ///< A deployment with a higher epoch has taken over.
};

constexpr auto names_of(Phase) {
  return names("silent", "registering", "serving", "draining", "fenced", "superseded");
}
using pillion::name_of;

struct Health {
  std::string client_id{};
  Phase phase = Phase::silent;
  bool registered = false;              ///< A session's lease is good.
  bool draining = false;                ///< By Pillion's own choice: a stop, `pillion drain` or a full pool.
  bool operator_drain = false;          ///< By an operator's, in Pinboard.
  std::optional<Duration> lease_age{};  ///< Since the last call that renewed it was sent.
  bool renews_by_registering = false;   ///< The server refuses the renewal call.
  std::string last_error{};             ///< Says what to change. Empty once a call has succeeded.
  std::string advertised_url{};         ///< Empty until the address is known.
  bool probed = false;                  ///< One of Pinboard's challenge probes has arrived.
  std::uint64_t ids = 0;
  std::uint64_t capacity = 0;
  std::uint64_t evictions = 0;
  std::uint64_t registrations = 0;
  std::uint64_t failed_calls = 0;
  std::uint64_t waiting = 0;  ///< Requests.
  http::Counters proxy{};

  /// Makes it speak for another process too: counts are added, and of states the worse one stands.
  void add(const Health& other);
};

}  // namespace pillion::pinboard
