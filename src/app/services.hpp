#pragma once

#include <memory>

#include "app/claims.hpp"
#include "app/memo_file.hpp"
#include "app/upkeep.hpp"
#include "core/client.hpp"
#include "logs/hub.hpp"
#include "pinboard/client.hpp"

namespace pillion::app {

/// Sets the style of Pillion's diagnostics. With a hub they go through it, and so never block.
void configure_diagnostics(const config::Config& config, logs::Hub* hub);

/// What one Pillion has, whichever processes it has. Those that are switched off are null.
struct Services {
  /// `config` loses what cannot be had; see `claim`.
  static Result<Services> open(os::Loop& loop, config::Config& config);

  Claims claims;
  std::unique_ptr<os::Worker> disk{};
  std::unique_ptr<logs::Hub> logs{};
  std::unique_ptr<MemoFile> memos{};
  std::unique_ptr<Upkeep> upkeep{};
  std::unique_ptr<core::Client> core{};
  std::unique_ptr<pinboard::Client> pinboard{};
};

}  // namespace pillion::app
