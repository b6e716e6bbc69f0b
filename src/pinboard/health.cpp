#include "pinboard/health.hpp"

#include <utility>

namespace pillion::pinboard {

std::string_view name_of(Phase phase) {
  switch (phase) {
    case Phase::silent: return "silent";
    case Phase::registering: return "registering";
    case Phase::serving: return "serving";
    case Phase::draining: return "draining";
    case Phase::fenced: return "fenced";
    case Phase::superseded: return "superseded";
  }
  std::unreachable();
}

}  // namespace pillion::pinboard
