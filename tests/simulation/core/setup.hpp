#pragma once

#include <cstdint>
#include <optional>

#include "base/time.hpp"

namespace pillion::test {

inline constexpr const char* worker_name = "worker";

enum class Layout {
  project,  ///< `pillion up`.
  cron,     ///< `pillion run`, in front of one job.
  pod,      ///< A sidecar, and a shim for each process.
};

/// What stays the same throughout a story.
struct Setup {
  Layout layout = Layout::project;
  bool has_state_dir = true;  ///< A pod has none.
  bool has_credentials = false;
  bool has_small_bounds = false;  ///< The store keeps only a few lines.
  Duration latency = 2ms;         ///< Of the disk, or of the link.
  std::optional<Duration> shutdown_timeout{};
  std::uint64_t seed = 1;
};

}  // namespace pillion::test
