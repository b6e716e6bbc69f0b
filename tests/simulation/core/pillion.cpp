#include "simulation/core/pillion.hpp"

#include <cstdlib>
#include <filesystem>

#include "logs/records.hpp"
#include "logs/segment.hpp"
#include "os/loop.hpp"

namespace pillion::test {
namespace {

/// A Supervisor must have one, though no command uses it.
logs::Hub& unused_hub() {
  static os::Loop loop;
  static FakeDisk disk(loop);
  static logs::Hub hub(loop, std::make_unique<logs::Store>(loop, disk, logs::Store::Policy{}), {});
  return hub;
}

logs::Store::Policy store_policy(const Pillion::Surroundings& around) {
  logs::Store::Policy policy{.shipped = true, .guard = around.journal_guard};
  if (!around.state_dir.empty()) policy.journal_dir = around.state_dir + "/journal";
  if (around.setup.has_small_bounds) {
    policy.memory_bound = 400;
    policy.disk_bound = std::uint64_t{16} << 10U;
  }
  return policy;
}

}  // namespace

/// In memory where that can be had, since the checkpoint is synced at every write.
std::string make_state_dir() {
  for (const std::string& parent :
       {std::string("/dev/shm"), std::filesystem::temp_directory_path().string()}) {
    std::string path = parent + "/pillion-test-XXXXXX";
    if (::mkdtemp(path.data()) != nullptr) return path;
  }
  std::abort();
}

logs::LineNumber journal_end(const std::string& state_dir, const std::string& name) {
  const auto journal = logs::scan_journal(state_dir + "/journal").value_or(std::vector<logs::FolderScan>());
  const auto found = std::ranges::find(journal, name, &logs::FolderScan::name);
  return found == journal.end() ? 0 : found->end;
}

void Pillion::Disk::run(std::function<void()> job, std::function<void()> done) {
  ++jobs;
  real.run(std::move(job), [this, done = std::move(done)] {
    if (done) done();
    if (--jobs == 0) on_idle();
  });
}

Pillion::Pillion(Surroundings surroundings)
    : around_(std::move(surroundings)),
      disk_(around_.clock, around_.on_disk_idle),
      store_(logs::Store::open(around_.clock, disk_, store_policy(around_)).value()),
      context_{around_.clock, around_.launcher} {
  disk_.real.latency = around_.setup.latency;
  if (around_.state_dir.empty()) return;
  checkpoints_ = std::make_unique<state::CheckpointFile>(
      around_.clock, disk_, around_.state_dir + "/state.json", worker_name, around_.checkpoint_guard);
}

void Pillion::run_project(const std::vector<config::Process>& specs) {
  make_table();
  make_client();
  serve(*table_, app::steps_to_stop(*table_, &*core_));
  table_->apply(specs);
  if (checkpoints_) app::settle_removed(*table_, *checkpoints_, true);
  core_->begin();
}

void Pillion::run_command(const config::Process& spec) {
  context_.wraps_command = true;
  make_table();
  make_client();
  if (checkpoints_ && around_.setup.has_credentials)
    overlaps_.emplace(disk_, *store_, *core_, around_.state_dir, spec.name);
  serve(*table_, app::steps_to_stop(*table_, &*core_, overlaps_ ? &*overlaps_ : nullptr));
  end_with_command();
  table_->apply({spec});
  core_->begin();
}

void Pillion::run_overlapping(const config::Process& spec) {
  context_.wraps_command = true;
  make_table();
  serve(*table_, app::steps_to_stop(*table_, nullptr));
  end_with_command();
  table_->apply({spec});
}

void Pillion::deliver_late(config::Process spec, const std::string& own_dir) {
  spec.start = config::Start::on_command;
  context_.wraps_command = true;
  make_table();
  make_client();
  table_->apply({spec}, true);
  overlaps_.emplace(disk_, *store_, *core_, around_.state_dir, spec.name, own_dir);
  serve(*table_, app::steps_to_stop(*table_, &*core_, &*overlaps_));
  shut_down(app::Shutdown::Cause::own_end);
}

void Pillion::run_shim(const config::Process& spec, std::string id, FakeLink& link) {
  context_.wraps_command = true;
  make_table();
  table_->apply({spec}, true);
  shim_.emplace(context_, *table_->units().front(), std::move(id), std::bind_front(&FakeLink::dial, &link));
  serve(*table_, app::steps_to_stop(*table_, *shim_));
  end_with_command();
}

void Pillion::run_sidecar(const std::string& link_dir) {
  checkpoints_ =
      std::make_unique<state::CheckpointFile>(around_.clock, disk_, link_dir + "/state.json", worker_name);
  sidecar_.emplace(around_.clock, *store_, *checkpoints_, 0s, true);
  make_client();
  serve(*sidecar_, app::steps_to_stop(*sidecar_, &*core_));
  core_->begin();
}

void Pillion::make_table() {
  const auto output = [this](const config::Process& spec) -> logs::Output& {
    return outputs_.try_emplace(spec.name, *store_, spec.name).first->second;
  };
  const auto checkpoint = [this](const std::string& name) {
    return checkpoints_ ? checkpoints_->open(name) : std::make_shared<state::Checkpoint>();
  };
  const auto forget = [this](const std::string& name) {
    store_->forget(name);
    outputs_.erase(name);
  };
  table_.emplace(context_, supervise::Table::Storage{output, checkpoint, forget});
}

void Pillion::make_client() {
  core_.emplace(around_.clock, around_.core);
  table_ ? app::report_to_core(*table_, *core_) : app::report_to_core(*sidecar_, *core_);
}

void Pillion::serve(supervise::Workload& workload, app::Steps steps) {
  supervisor_.emplace(config_, workload, unused_hub(), core_ ? &*core_ : nullptr, nullptr);
  commands_.emplace(around_.clock, *supervisor_);
  app::add_steps_to_save(steps, checkpoints_.get(), *store_, core_.has_value());
  shutdown_.emplace(around_.clock, workload, around_.setup.shutdown_timeout, std::move(steps),
                    [this] { around_.on_exit(shutdown_->time_left().value_or(1s) > 0s); });
}

void Pillion::end_with_command() {
  table_->on_run_end = [this](const supervise::Unit& unit) {
    if (exit_.run_ended(unit.spec(), unit.status(), is_shutting_down()))
      shut_down(app::Shutdown::Cause::own_end);
  };
}

void Pillion::shut_down(app::Shutdown::Cause cause) {
  around_.on_shutdown();
  shutdown_->begin(cause);
}

void Pillion::reload(const std::vector<config::Process>& specs, const control::Commands::Answer& answer) {
  supervisor_->reload = [this, specs](const auto& done) {
    done(control::Reloaded{table_->apply(specs), {}});
  };
  commands_->reload(answer);
}

void Pillion::print(logs::Output& output, std::string_view text) {
  const Output& own = static_cast<Output&>(output);
  logs::Batch batch;
  batch.begin(own.store.scheduler().wall_time(), logs::Source::out);
  batch.add(text);
  own.log.append(batch.records(), batch.count());
}

}  // namespace pillion::test
