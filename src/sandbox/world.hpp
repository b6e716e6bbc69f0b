#pragma once

#include <functional>

#include "sandbox/call_log.hpp"
#include "sandbox/faults.hpp"
#include "sandbox/model/core.hpp"
#include "sandbox/model/pinboard.hpp"

namespace pillion::sandbox {

/// What the sandbox keeps for each of its two services, beside the model.
struct Endpoint {
  std::string url{};
  CallLog calls{};
  /// Stops or resumes listening, for an outage.
  std::function<Result<>(bool up)> set_up{};
  std::optional<WallTime> down_since{};
};

/// How a beat holds Core's write lock.
struct WriteOptions {
  static constexpr Duration highest_line_cost = 1s;

  Duration line_cost{};
  bool roll_back = false;  ///< A write whose client hangs up is dropped, and frees the lock.
};

/// All that a running sandbox knows. It lives on the event loop's thread.
struct World {
  CoreModel core;
  PinboardModel pinboard;
  WallTime started{};  ///< By this the page tells a restart from a pause.
  Endpoint core_endpoint{};
  Endpoint pinboard_endpoint{};
  Faults faults{};
  WriteOptions core_writes{};
  CoreModel::Database core_backup{};
  std::int64_t max_beats_in_flight = 0;  ///< From any one worker.

  Endpoint& endpoint(Service service) { return service == Service::core ? core_endpoint : pinboard_endpoint; }
};

/// The page, and the API behind it that docs/sandbox.md describes.
Response handle_control(World& world, const Request& request, Instant now, WallTime wall_time);

/// The answer to GET /api/state.
std::string state_json(const World& world, Instant now, WallTime wall_time);

}  // namespace pillion::sandbox
