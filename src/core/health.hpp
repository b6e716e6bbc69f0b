#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace pillion::core {

/// How the beats are going. The counts are since Pillion started.
struct Health {
  bool reachable = false;    ///< The latest beat succeeded.
  std::string last_error{};  ///< Why it did not. Empty too before the first beat has settled.
  std::uint64_t beats = 0;   ///< Those that settled, well or not.
  std::uint64_t failures = 0;
  Duration latency_sum{};  ///< Of all `beats`.
};

/// What Core has of one process.
struct ProcessHealth {
  std::optional<std::int64_t> run_id{};
  std::uint64_t lines_sent = 0;
  std::uint64_t lines_waiting = 0;
  std::uint64_t lines_dropped = 0;
  std::uint64_t runs_waiting = 0;  ///< For an execution of their own.
  std::uint64_t runs_dropped = 0;  ///< Ever, if there is a state directory.
  bool lines_stay_local = false;   ///< It is running with no runId, so Core cannot store its lines.
};

/// Follows "its lines stay local: " wherever that is said.
inline constexpr std::string_view local_lines_advice =
    "Core stores lines only for runs that it opened. Use --start on-command, press Stop and then Start in "
    "Core, "
    "or give Pillion Core's administrator login (--core-operator-user)";

}  // namespace pillion::core
