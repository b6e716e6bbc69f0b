#pragma once

#include "app/overlaps.hpp"
#include "app/shutdown.hpp"
#include "core/client.hpp"
#include "link/shim.hpp"
#include "link/sidecar.hpp"
#include "otlp/client.hpp"
#include "state/checkpoint_file.hpp"
#include "supervise/table.hpp"

/// How the parts are connected, and in what order they shut down. None of it does I/O, so the simulation
/// uses it too. A part that is switched off is null.
namespace pillion::app {

using Steps = std::vector<Shutdown::Step>;

/// Core's client has each process from before its first run until Core has its end.
void report_to_core(supervise::Table& table, core::Client& core);
void report_to_core(link::Sidecar& sidecar, core::Client& core);

/// After those. A removed process is released when both are done with it.
void report_to_otlp(supervise::Table& table, otlp::Client& otlp);
void report_to_otlp(link::Sidecar& sidecar, otlp::Client& otlp);

/// After the first `Table::apply`: finishes with the processes that an earlier Pillion had and this has not.
/// Those `left_out` keep their state.
void settle_removed(supervise::Table& table, state::CheckpointFile& checkpoints, bool has_core,
                    bool has_otlp = false, const std::vector<std::string>& left_out = {});

Steps steps_to_stop(supervise::Table& table, core::Client* core, Overlaps* overlaps = nullptr);
Steps steps_to_stop(link::Sidecar& sidecar, core::Client* core);

Steps steps_to_stop(supervise::Table& table, link::Shim& shim);

void add_steps_to_send(Steps& steps, otlp::Client& otlp);

/// After those, what is left is written down. A journal that is there only for sending loses what was sent.
void add_steps_to_save(Steps& steps, state::CheckpointFile* checkpoints, logs::Store& store, bool sends);

}  // namespace pillion::app
