#include "app/wiring.hpp"

#include <set>
#include "guards/timetable.hpp"
#include "pinboard/remembered_ids.hpp"

namespace pillion::app {
namespace {

using Done = Shutdown::Done;

/// After its own end Pillion stays while Core makes progress. A signal leaves that half a request timeout.
Shutdown::Step linger_step(core::Client& core, Overlaps* overlaps) {
  const auto start = [&core, overlaps](const Shutdown& shutdown, const Done& done) {
    if (overlaps && !shutdown.was_requested()) return overlaps->deliver(done);
    core.linger(!shutdown.was_requested(), done);
  };
  return {.start = start,
          .limit_on_request = core.request_timeout() / 2,
          .ends_on_force = true,
          .leaves_time = true};
}

Shutdown::Step last_beat_step(core::Client& core, Overlaps* overlaps) {
  return {[&core, overlaps](const Shutdown& shutdown, const Done& done) {
    if (overlaps) overlaps->stop();
    // A little is kept back, to write down what the last beat delivered.
    core.last_beat(shutdown.time_left().value_or(24h) * 3 / 4, done);
  }};
}

}  // namespace

void report_to_core(supervise::Table& table, core::Client& core) {
  table.on_added = [&core](supervise::Unit& unit) { core.add(unit); };
  table.on_removed = [&core](supervise::Unit& unit, const Done& release) { core.remove(unit, release); };
  // A wrapped job's next Pillion may be a day away, and whoever looks at its record wants its last lines now.
  core.is_last_chance = [&table](supervise::Process& process) {
    return !process.checkpoint().is_kept() || (table.wraps_command() && process.spec().is_job());
  };
}

void report_to_core(link::Sidecar& sidecar, core::Client& core) {
  sidecar.on_joined = [&core, also = sidecar.on_joined](link::RemoteProcess& process) {
    core.add(process);
    also(process);
  };
  sidecar.may_leave = [&core](const link::RemoteProcess& process) {
    return core.health_of(process).lines_waiting == 0 || !core.health().last_error.empty();
  };
  // A shim that stays keeps its lines for the next sidecar.
  core.is_last_chance = [](supervise::Process& process) {
    return !static_cast<const link::RemoteProcess&>(process).is_attached();
  };
}

void report_to_otlp(supervise::Table& table, otlp::Client& otlp) {
  table.on_added = [&otlp, before = table.on_added](supervise::Unit& unit) {
    before(unit);
    otlp.add(unit, otlp::Source::Beginning::next_line);
  };
  table.on_removed = [&otlp, before = table.on_removed](supervise::Unit& unit, const Done& release) {
    before(unit, [&otlp, &unit, release] { otlp.remove(unit, release); });
  };
}

void report_to_otlp(link::Sidecar& sidecar, otlp::Client& otlp) {
  sidecar.on_joined = [&otlp, before = sidecar.on_joined](link::RemoteProcess& process) {
    before(process);
    // With no shim yet, the numbers so far are those of lines that died with the last one.
    using Beginning = otlp::Source::Beginning;
    otlp.add(process, process.is_attached() ? Beginning::oldest_line : Beginning::next_line);
  };
  sidecar.may_leave = [&otlp, also = sidecar.may_leave](const link::RemoteProcess& process) {
    return also(process) && (otlp.waiting_of(process) == 0 || !otlp.health().last_error.empty());
  };
}

void settle_removed(supervise::Table& table, state::CheckpointFile& checkpoints, bool has_core, bool has_otlp,
                    const std::vector<std::string>& left_out) {
  const std::set<std::string_view> spared(left_out.begin(), left_out.end());
  for (const std::string& name : checkpoints.names()) {
    if (table.find(name) != nullptr || spared.contains(name)) continue;
    for (const char* section : {pinboard::RememberedIds::section, guards::Timetable::section})
      checkpoints.open(name)->save(section, "");
    auto spec = has_core ? core::recall_spec(name, *checkpoints.open(name)) : std::nullopt;
    if (!spec && has_otlp) spec = otlp::Source::recall_spec(name, *checkpoints.open(name));
    spec ? table.add_removed(*spec) : checkpoints.open(name)->save(supervise::SavedIntent::section, "");
  }
}

Steps steps_to_stop(supervise::Table& table, core::Client* core, Overlaps* overlaps) {
  const Shutdown::Step stop{[&table, core](const Shutdown&, const Done& done) {
    if (core) core->stop_beating();
    table.stop_all([&table, done] {
      for (supervise::Unit* unit : table.units()) unit->save_for_exit();
      done();
    });
  }};
  if (!core) return {stop};
  return {stop, linger_step(*core, overlaps), last_beat_step(*core, overlaps)};
}

Steps steps_to_stop(link::Sidecar& sidecar, core::Client* core) {
  const Shutdown::Step stop{[&sidecar](const Shutdown&, const Done& done) { sidecar.stop_all(done); }};
  if (!core) return {stop};
  return {stop, linger_step(*core, nullptr), last_beat_step(*core, nullptr)};
}

Steps steps_to_stop(supervise::Table& table, link::Shim& shim) {
  return {
      {[&table, &shim](const Shutdown&, const Done& done) {
        shim.announce_leaving();
        table.stop_all(done);
      }},
      {.start = [&shim](const Shutdown&, const Done& done) { shim.hand_over(done); }, .leaves_time = true},
      {[&shim](const Shutdown&, const Done& done) {
        shim.say_unsent();
        done();
      }}};
}

void add_steps_to_send(Steps& steps, otlp::Client& otlp) {
  steps.push_back({.start = [&otlp](const Shutdown&, const Done& done) { otlp.finish(done); },
                   .limit_on_request = otlp::Client::patience,
                   .ends_on_force = true,
                   .leaves_time = true});
  steps.push_back({[&otlp](const Shutdown&, const Done& done) {
    otlp.say_unsent();
    done();
  }});
}

void add_steps_to_save(Steps& steps, state::CheckpointFile* checkpoints, logs::Store& store, bool sends) {
  if (checkpoints)
    steps.push_back({[checkpoints](const Shutdown&, const Done& done) { checkpoints->flush(done); }});
  if (!store.has_journal()) return;
  steps.push_back({[&store](const Shutdown&, const Done& done) { store.flush(done); }, 5s});
  if (store.syncer)
    steps.push_back({[&store](const Shutdown&, const Done& done) { store.syncer->finish(done); }, 2s});
  const auto drop_delivered = [&store](const Shutdown&, const Done& done) {
    store.shed(logs::Tier::disk, 0, logs::DropPriority::Status::released);
    store.restore_markers();  // Files are removed along with a write.
    store.flush(done);
  };
  if (sends && !store.policy().journals_all) steps.push_back({drop_delivered, 1s});
}

}  // namespace pillion::app
