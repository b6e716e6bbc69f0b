#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "config/config.hpp"
#include "http/transport.hpp"

namespace pillion::otlp {

/// What became of a request.
struct Reply {
  enum class Kind {
    accepted,   ///< But for those `rejected`.
    try_again,  ///< The receiver is busy or out of reach.
    timed_out,  ///< As that, but a smaller request may do better.
    too_large,
    refused,  ///< For good.
  };
  Kind kind = Kind::accepted;
  std::string message{};  ///< Printable. Empty if all is well.
  std::uint64_t rejected = 0;
  std::optional<Duration> retry_after{};  ///< An hour at most.
};

/// Takes whatever a receiver may send, which may repeat the secrets among the headers that it was `sent`.
Reply read_reply(const http::Outcome& outcome, const config::Headers& sent, WallTime now);

}  // namespace pillion::otlp
