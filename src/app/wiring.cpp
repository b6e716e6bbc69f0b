#include "app/wiring.hpp"

namespace pillion::app {
namespace {

using Done = Shutdown::Done;

Shutdown::Step stop_step(supervise::Workload& workload) {
  return {[&workload](const Shutdown&, const Done& done) { workload.stop_all(done); }};
}

Shutdown::Step linger_step(core::Client& core, std::optional<Duration> limit_on_request) {
  return {.start = [&core](const Shutdown&, const Done& done) { core.linger(done); },
          .limit_on_request = limit_on_request,
          .ends_on_force = true};
}

Shutdown::Step last_beat_step(core::Client& core) {
  return {[&core](const Shutdown& shutdown, const Done& done) {
    // A little is kept back, to write down what the last beat delivered.
    core.last_beat(shutdown.time_left().value_or(24h) * 3 / 4, done);
  }};
}

}  // namespace

void report_to_core(supervise::Table& table, core::Client& core) {
  table.on_added = [&core](supervise::Unit& unit) { core.add(unit); };
  table.on_removed = [&core](supervise::Unit& unit, const Done& release) { core.remove(unit, release); };
}

void report_to_core(link::Sidecar& sidecar, core::Client& core) {
  sidecar.on_joined = [&core, also = sidecar.on_joined](link::RemoteProcess& process) {
    core.add(process);
    also(process);
  };
  sidecar.may_leave = [&core](const link::RemoteProcess& process) {
    return core.health_of(process).lines_waiting == 0 || !core.health().last_error.empty();
  };
}

void settle_removed(supervise::Table& table, state::CheckpointFile& checkpoints, bool has_core) {
  for (const std::string& name : checkpoints.names()) {
    if (table.find(name)) continue;
    const auto spec = has_core ? core::recall_spec(name, *checkpoints.open(name)) : std::nullopt;
    spec ? table.add_removed(*spec) : checkpoints.open(name)->save(supervise::Unit::section, "");
  }
}

Steps steps_to_stop(supervise::Table& table, core::Client* core) {
  const Shutdown::Step stop{[&table, core](const Shutdown&, const Done& done) {
    if (core) core->stop_beating();
    table.stop_all([&table, done] {
      for (supervise::Unit* unit : table.units()) unit->save_for_exit();
      done();
    });
  }};
  return core ? Steps{linger_step(*core, 0s), stop, last_beat_step(*core)} : Steps{stop};
}

Steps steps_to_stop(link::Sidecar& sidecar, core::Client* core) {
  if (!core) return {stop_step(sidecar)};
  return {stop_step(sidecar), linger_step(*core, std::nullopt), last_beat_step(*core)};
}

Steps steps_to_stop(supervise::Table& table, link::Shim& shim) {
  return {{[&table, &shim](const Shutdown&, const Done& done) {
            shim.announce_leaving();
            table.stop_all(done);
          }},
          {[&shim](const Shutdown&, const Done& done) { shim.hand_over(done); }}};
}

Steps steps_to_save(state::CheckpointFile* checkpoints, logs::Store& store) {
  Steps steps;
  if (checkpoints)
    steps.push_back({[checkpoints](const Shutdown&, const Done& done) { checkpoints->flush(done); }});
  if (store.has_journal())
    steps.push_back({[&store](const Shutdown&, const Done& done) { store.flush(done); }, 5s});
  return steps;
}

}  // namespace pillion::app
