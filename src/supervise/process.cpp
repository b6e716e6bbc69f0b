#include "supervise/process.hpp"

#include <utility>

namespace pillion::supervise {

std::string_view name_of(State state) {
  switch (state) {
    case State::idle: return "idle";
    case State::running: return "running";
    case State::stopping: return "stopping";
    case State::failed: return "failed";
  }
  std::unreachable();
}

std::string_view name_of(Phase phase) {
  switch (phase) {
    case Phase::idle: return "idle";
    case Phase::failed: return "failed";
    case Phase::waiting: return "waiting";
    case Phase::alive: return "alive";
    case Phase::backoff: return "backoff";
    case Phase::draining: return "draining";
    case Phase::terminating: return "terminating";
  }
  std::unreachable();
}

std::string_view name_of(Origin origin) {
  switch (origin) {
    case Origin::pillion: return "pillion";
    case Origin::core: return "core";
    case Origin::cli: return "cli";
  }
  std::unreachable();
}

std::string_view word_for(const Status& status) {
  if (status.phase == Phase::waiting) return "waiting";
  if (status.phase == Phase::backoff) return status.crashes > 0 ? "crashing" : "restarting";
  return name_of(status.state);
}

}  // namespace pillion::supervise
