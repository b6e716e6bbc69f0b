#pragma once

#include <optional>

#include "base/time.hpp"
#include "core/wire.hpp"

namespace pillion::core {

/// How a request to open a run ended.
enum class RequestOutcome {
  perhaps,  ///< It was sent. Only a beat tells what came of it.
  not_yet,  ///< It was not sent.
  barred,   ///< Core does not let the operator in.
};

/// Gets a runId for a run that Core did not start, by way of an operator's start. Such a start looks like
/// any other, and asking is not idempotent, so this knows at all times whether one of ours may be on its way.
class RunIdRequest {
 public:
  void begin();
  void end() { *this = {}; }

  bool is_wanted() const { return stage_ != Stage::none; }
  /// A start that comes now may be our own.
  bool in_doubt() const { return stage_ == Stage::asking || stage_ == Stage::asked; }
  /// It has failed so often that it is now repeated only with a back-off.
  bool keeps_failing() const { return failures_ >= quick_attempts; }
  /// A runId is likely to come, so an exit should wait for it.
  bool expected() const { return in_doubt() || (is_wanted() && !keeps_failing()); }

  void beat_sent() { looking_ = true; }

  /// Hears a reply that names this unused run, or none. `settled` says that Core has no command to deliver
  /// and knows how the previous run ended. True if the run is the one asked for.
  bool hear(std::optional<RunId> run, bool settled, Instant now);

  bool may_ask() const { return stage_ == Stage::ready; }
  void ask() { stage_ = Stage::asking; }
  void asked(RequestOutcome outcome, Instant now);

 private:
  enum class Stage { none, wanted, ready, asking, asked };
  static constexpr unsigned quick_attempts = 3;

  void fail(Instant now);

  Stage stage_ = Stage::none;
  bool looking_ = false;  ///< The beat in flight was sent after the latest request ended.
  unsigned failures_ = 0;
  Instant not_before_{};
  std::optional<RunId> previous_;  ///< What Core named before it was asked.
};

}  // namespace pillion::core
