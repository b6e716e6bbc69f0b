#pragma once

#include "core/command_state.hpp"
#include "core/run_binder.hpp"

namespace pillion::core {

/// The section "core" of a process's Checkpoint.
struct Saved {
  static constexpr const char* section = "core";

  /// What a beat and the outbox need of its settings, should a reload have removed it.
  std::optional<config::ProcessType> type{};
  std::optional<config::Capture> capture{};
  CommandState::Saved commands{};
  RunBinder::Saved runs{};
  std::vector<Span> spans{};
  logs::LineNumber cursor = 0;     ///< Core needs no line below it.
  bool last_span_is_owed = false;  ///< Format 1's way to say so, which `decode` translates.

  std::string encode() const;
  static std::optional<Saved> decode(std::string_view text);
};

/// For a process that is no longer configured: the settings with which Core can be told of its end.
std::optional<config::Process> recall_spec(const std::string& name, const state::Checkpoint& checkpoint);

}  // namespace pillion::core
