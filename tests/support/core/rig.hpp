#pragma once

#include <deque>
#include <memory>

#include "core/client.hpp"
#include "supervise/unit.hpp"
#include "support/core/fake_journal.hpp"
#include "support/core/fake_network.hpp"
#include "support/fake_launcher.hpp"
#include "support/fake_scheduler.hpp"

namespace pillion::test {

/// One configured process, through all the lives of its Pillion.
struct Slot {
  Slot(Scheduler& scheduler, config::Process wanted)
      : spec(std::move(wanted)),
        journal(std::make_unique<FakeJournal>(scheduler)),
        launcher(scheduler),
        context{scheduler, launcher} {}

  supervise::State state() const { return process->status().state; }

  config::Process spec;
  std::unique_ptr<FakeJournal> journal;
  FakeLauncher launcher;
  supervise::Context context;
  std::unique_ptr<supervise::Unit> process;
};

/// The real client and the real Units, on a fake clock, against the sandbox's model of Core.
class CoreRig {
 public:
  explicit CoreRig(std::uint64_t seed = 1) : clock(seed), network(clock) {
    options.config = {.url = *parse_url("http://core.test"),
                      .token = {network.core.options.token},
                      .worker_name = "worker",
                      .host = "host"};
    options.connect = [this] { return network.connect(); };
  }

  FakeScheduler clock;
  FakeNetwork network;
  core::Client::Options options;
  bool has_state_dir = false;
  std::deque<Slot> slots;
  std::unique_ptr<core::Client> client;

  Slot& declare(config::Process spec) { return slots.emplace_back(clock, std::move(spec)); }

  void give_credentials() {
    options.config.operator_user = network.core.options.operator_user;
    options.config.operator_password = {network.core.options.operator_password};
  }

  /// Starts Pillion. Processes that are still there are taken up, as by a sidecar.
  void boot() {
    client = std::make_unique<core::Client>(clock, options);
    for (Slot& slot : slots) add(slot);
    client->begin();
  }

  void add(Slot& slot) const {
    if (slot.process) return client->add(*slot.process);
    slot.process = std::make_unique<supervise::Unit>(
        slot.context, slot.spec, *slot.journal,
        has_state_dir ? slot.journal->open_checkpoint() : std::make_shared<state::Checkpoint>());
    if (slot.spec.start == config::Start::now &&
        slot.process->status().intent.want == supervise::Want::nothing)
      slot.process->order(supervise::Want::run, supervise::Origin::pillion);
    client->add(*slot.process);
    slot.process->set_gate(supervise::Gate::open);
  }

  /// The first moment of a shutdown.
  void freeze() {
    for (const Slot& slot : slots) slot.process->set_gate(supervise::Gate::frozen);
  }

  /// SIGKILL, with this many of each process's pending saves still reaching the disk.
  void crash(std::size_t saves_written = 0) {
    client.reset();
    for (Slot& slot : slots) {
      slot.process.reset();
      has_state_dir ? slot.journal->crash(saves_written) : slot.journal->wipe();
    }
  }

  /// The sidecar dies; the shims keep everything.
  void lose_sidecar() {
    client.reset();
    for (const Slot& slot : slots) slot.journal->flush();
  }

  /// The steps of a shutdown, and the exit. With `linger`, as when the command of `run` ended by itself.
  void shut_down(bool linger = false, Duration budget = 30s) {
    freeze();
    client->stop_beating();
    for (const Slot& slot : slots) slot.process->set_gate(supervise::Gate::closed);
    for (const Slot& slot : slots) run_until([&] { return is_over(slot.state()); });
    for (const Slot& slot : slots) slot.process->save_for_exit();
    if (linger) await([&](auto done) { client->linger(true, done); });
    await([&](auto done) { client->last_beat(budget, done); });
    lose_sidecar();
    crash();
  }

  /// False if the condition still does not hold after `limit`.
  bool run_until(const std::function<bool()>& condition, Duration limit = 5min, Duration step = 5ms) {
    const Instant deadline = clock.now() + limit;
    for (clock.settle(); !condition(); clock.advance(step)) {
      if (clock.now() >= deadline) return false;
    }
    return true;
  }

  // The operator and Core's console.

  std::int64_t press_start(const Slot& slot) {
    return network.core.start("worker", slot.spec.name, clock.wall_time()).value_or(0);
  }
  void press_stop(const Slot& slot) { network.core.stop("worker", slot.spec.name); }
  const sandbox::CoreProcess* in_core(const Slot& slot) const {
    return network.core.find("worker", slot.spec.name);
  }

 private:
  void await(const auto& begin) {
    bool done = false;
    begin([&done] { done = true; });
    if (!run_until([&] { return done; })) throw std::runtime_error("a step of the shutdown never ended");
  }
};

}  // namespace pillion::test
