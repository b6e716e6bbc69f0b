#pragma once

#include <map>
#include <string>

#include "base/format.hpp"
#include "base/scheduler.hpp"

namespace pillion::test {

/// A reason not to hold a line or a command to the promises. docs/guarantees.md lists them.
namespace waiver {
inline constexpr std::string_view lost_history = "Core was reset or restored";
inline constexpr std::string_view unsaved = "Pillion ended with a checkpoint that it could not write";
inline constexpr std::string_view forgotten = "a start was carried out again, as nothing remembered it";
inline constexpr std::string_view overcount = "a gap counted lines that Core had, unknown to this Pillion";
inline constexpr std::string_view crossed = "an operator's start crossed Pillion's request for a runId";
inline constexpr std::string_view early_stop = "a stop in the first reply met a self-started job";
inline constexpr std::string_view cut_off = "an order was on a link that broke";
}  // namespace waiver

/// The first promise that a story broke, and what was waived in it.
class Verdict {
 public:
  explicit Verdict(const Scheduler& clock) : clock_(clock), began_(clock.now()) {}

  void require(bool holds, std::string_view promise, std::string_view about = "the worker") {
    if (!holds && broken.empty()) broken = format("{} ({}, at {})", promise, about, time());
  }
  void waive(std::string_view reason) {
    ++waivers[reason];
    on_waive(reason);
  }

  /// Milliseconds into the story.
  std::string time() const { return format("{:.2f}", to_seconds(clock_.now() - began_) * 1000); }

  std::function<void(std::string_view reason)> on_waive = [](std::string_view) {};
  std::string broken;
  std::map<std::string_view, std::size_t> waivers;  ///< How many lines and commands, for each reason.

 private:
  const Scheduler& clock_;
  Instant began_;
};

}  // namespace pillion::test
