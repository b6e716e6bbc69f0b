#pragma once

#include <deque>
#include <memory>

#include "core/client.hpp"
#include "supervise/service.hpp"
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
  core::Client::Role role = core::Client::Role::service;
  std::unique_ptr<FakeJournal> journal;
  FakeLauncher launcher;
  supervise::Context context;
  std::unique_ptr<supervise::Managed> process;
};

/// The real client and the real services, on a fake clock, against the sandbox's model of Core.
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
    client = core::make_client(clock, options);
    for (Slot& slot : slots) add(slot);
    client->begin();
  }

  void add(Slot& slot) const {
    if (!slot.process) slot.process = supervise::make_service(slot.context, slot.spec, *slot.journal);
    if (client->add(*slot.process, has_state_dir ? slot.journal.get() : nullptr, slot.role)) {
      slot.process->start(supervise::Origin::pillion, {});
    }
  }

  /// SIGKILL, with this many of each process's pending memos still reaching the disk.
  void crash(std::size_t memos_written = 0) {
    client.reset();
    for (Slot& slot : slots) {
      slot.process.reset();
      has_state_dir ? slot.journal->crash(memos_written) : slot.journal->wipe();
    }
  }

  /// The sidecar dies; the shims keep everything.
  void lose_sidecar() {
    client.reset();
    for (const Slot& slot : slots) slot.journal->flush();
  }

  /// The steps of a shutdown, and the exit. With `linger`, as when the command of `run` ended by itself.
  void shut_down(bool linger = false, Duration budget = 30s) {
    client->refuse_starts();
    for (const Slot& slot : slots) slot.process->freeze();
    if (linger) await([&](auto done) { client->linger(done); });
    client->end_loop();
    for (const Slot& slot : slots) slot.process->stop(supervise::Origin::pillion);
    for (const Slot& slot : slots) run_until([&] { return is_over(slot.state()); });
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
