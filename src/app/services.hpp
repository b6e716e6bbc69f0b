#pragma once

#include <memory>

#include "app/wiring.hpp"
#include "core/client.hpp"
#include "logs/hub.hpp"
#include "otlp/client.hpp"
#include "pinboard/client.hpp"
#include "state/checkpoint_file.hpp"
#include "state/file_repair.hpp"
#include "supervise/table.hpp"

namespace pillion::app {

/// Sets the style of Pillion's diagnostics. With a hub they go through it, and so never block.
void configure_diagnostics(const config::Config& config, logs::Hub* hub);

/// What one Pillion has, whichever processes it has. Those that are switched off are null.
struct Services {
  struct Needs {
    /// The command must run even if something cannot be had; see `state::claim`.
    bool wraps_command = false;
    /// A shim and its sidecar keep the lines between them, in memory.
    bool is_linked = false;
  };

  /// `config` loses what cannot be had.
  Result<> open(os::Loop& loop, config::Config& config, const Needs& needs);

  /// For a sidecar, once it has locked the link's directory.
  void open_link_checkpoints(os::Loop& loop, const config::Config& config);

  /// Where a Table keeps its checkpoints and lines.
  supervise::Table::Storage storage(std::function<logs::Output&(const config::Process&)> output) const;

  /// Gives Core and OTLP the processes of a Table or a Sidecar.
  void report(auto& workload) const {
    if (core) report_to_core(workload, *core);
    if (otlp) report_to_otlp(workload, *otlp);
  }

  /// For when the processes are over: OTLP gets their last lines, and what is left is written down.
  void add_last_steps(Steps& steps) const;

  state::Claims claims;
  std::unique_ptr<os::Worker> disk;
  std::unique_ptr<os::Worker> syncs;  ///< Of the journal.
  std::unique_ptr<logs::Hub> logs;
  std::unique_ptr<state::CheckpointFile> checkpoints;
  std::unique_ptr<state::FileRepair> file_repair;
  std::unique_ptr<core::Client> core;
  std::unique_ptr<otlp::Client> otlp;
  std::unique_ptr<pinboard::Client> pinboard;

 private:
  Result<> open_logs(os::Loop& loop, const config::Config& config, const Needs& needs,
                     const std::shared_ptr<state::Directory>& directory);
  Result<> open_pinboard(os::Loop& loop, const config::Config& config);
  void open_core(os::Loop& loop, const config::Config& config);
  void open_otlp(os::Loop& loop, const config::Config& config);
  void open_syncer(os::Loop& loop, Duration beat);
  void open_checkpoints(os::Loop& loop, const std::shared_ptr<state::Directory>& directory,
                        const std::string& worker);
};

}  // namespace pillion::app
