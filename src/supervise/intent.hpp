#pragma once

#include <cstdint>

#include "base/names.hpp"

namespace pillion::supervise {

/// Who gave an order.
enum class Origin {
  pillion,  ///< Its settings, a reload or its shutdown.
  core,
  cli,
};
constexpr auto names_of(Origin) { return names("pillion", "core", "cli"); }

enum class Want {
  nothing,  ///< No order stands: there has been none, or the run that it asked for has ended by itself.
  run,
  stop,
};
constexpr auto names_of(Want) { return names("nothing", "run", "stop"); }

/// What a process is meant to be doing. Whoever wants something of a process writes this through
/// `Process::order`, and the latest order wins. A shutdown leaves it as it is.
struct Intent {
  Want want = Want::nothing;
  Origin by = Origin::pillion;
  std::uint64_t serial = 0;      ///< Each order raises it by one, even one that repeats the last.
  std::uint64_t generation = 0;  ///< A restart raises it, and is over when the run has caught up.
  bool recalled = false;         ///< It was given to an earlier Pillion, so nobody waits for an answer.

  bool operator==(const Intent&) const = default;
};

void fields(auto& io, Intent& intent) {
  io("want", intent.want)("by", intent.by)("serial", intent.serial)("generation", intent.generation);
  io("recalled", intent.recalled);
}

struct SavedIntent {
  static constexpr const char* section = "intent";  ///< Of a Checkpoint.

  Want want = Want::nothing;
  Origin by = Origin::pillion;
  bool failed = false;     ///< Its latest run failed, or would be cut short if Pillion died now.
  bool succeeded = false;  ///< It is a job that was stopped only afterwards, so nothing need wait for it.
  bool under_way = false;  ///< A run is, and so nobody knows how many lines it has had.
  std::uint64_t lines_end = 0;  ///< When the latest run ended. After a power cut the journal may have fewer.

  bool operator==(const SavedIntent&) const = default;
};

/// `saved` as it follows `before`, when the process has had `lines` so far.
inline SavedIntent with_lines(SavedIntent saved, const SavedIntent& before, bool is_under_way,
                              std::uint64_t lines) {
  saved.under_way = is_under_way;
  if (!is_under_way) saved.lines_end = before.under_way ? lines : before.lines_end;
  return saved;
}

/// The detail of a process that was saved as `failed`.
inline constexpr const char* failed_earlier =
    "its last run failed or was cut short, before this Pillion started";

/// Ends the lines of a run that was saved as `under_way`.
inline constexpr const char* unclean_end_note =
    "resumed after an unclean end of Pillion, which cut a run short; its last lines may be missing";

void fields(auto& io, SavedIntent& saved) {
  io("want", saved.want)("by", saved.by)("failed", saved.failed).if_any("succeeded", saved.succeeded);
  io.if_any("underWay", saved.under_way).if_any("linesEnd", saved.lines_end);
}

}  // namespace pillion::supervise
