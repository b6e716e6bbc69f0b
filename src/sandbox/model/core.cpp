#include "sandbox/model/core.hpp"

#include <algorithm>

namespace pillion::sandbox {
namespace {

/// Core's ids are nanoseconds since 1970. This floor keeps them at 19 digits on a fake clock.
constexpr std::int64_t least_run_id = 1'788'000'000'000'000'000;

void apply_report(CoreProcess& process, const Beat::Process& report) {
  Execution& execution = process.executions.back();
  const bool ended = report.state == State::idle || report.state == State::failed;
  process.type = report.type;
  process.ack_token = report.ack_token;
  execution.state = report.state;

  if (!ended) execution.active = true;
  if (ended && execution.desired == State::idle) execution.active = false;

  const bool acked = process.ack_token >= process.desired_token;
  if (acked && (execution.desired == State::running || ended)) execution.desired = State::idle;

  if (execution.active && execution.desired == State::idle && ended) {
    execution.active = false;
    process.run_id.reset();
  }
}

const Execution* first_execution(const CoreModel::Database& database, const auto& wanted) {
  for (const auto& [worker_name, worker] : database.workers) {
    for (const auto& [name, process] : worker.processes) {
      const auto found = std::ranges::find_if(process.executions, wanted);
      if (found != process.executions.end()) return &*found;
    }
  }
  return nullptr;
}

}  // namespace

std::optional<State> state_named(std::string_view word) {
  constexpr auto words = names_of(State{});
  const auto* found = std::ranges::find(words, word);
  if (found == words.end()) return std::nullopt;
  return static_cast<State>(found - words.begin());
}

const CoreWorker& CoreModel::beat(const Beat& beat, WallTime now) {
  CoreWorker& worker = database.workers[beat.worker_name];
  worker.host = beat.host;
  worker.interval_seconds = beat.interval_seconds;
  worker.last_beat = now;
  for (const Beat::Process& report : beat.processes) {
    CoreProcess& process = worker.processes[report.name];
    if (process.executions.empty()) {
      process = {.id = ++database.last_process_id, .worker_name = beat.worker_name, .name = report.name};
      process.executions.push_back({.id = ++database.last_execution_id});
    }
    process.last_report = now;
    apply_report(process, report);
  }
  for (const Beat::Log& log : beat.logs) store(worker, log);
  return worker;
}

void CoreModel::store(CoreWorker& worker, const Beat::Log& log) {
  const auto process = worker.processes.find(log.process_name);
  if (process != worker.processes.end() && is_storable(log.line)) {
    auto& executions = process->second.executions;
    const auto run =
        std::ranges::lower_bound(executions, std::optional(log.run_id), std::less(), &Execution::run_id);
    if (run != executions.end() && run->run_id == log.run_id) {
      switch (run->logs.add(log.line)) {
        case LogStore::Outcome::stored: ++log_counts.stored; return;
        case LogStore::Outcome::repeated: ++log_counts.repeated; return;
        case LogStore::Outcome::conflicting: ++log_counts.conflicting; return;
      }
    }
  }
  ++log_counts.skipped;
}

std::optional<std::int64_t> CoreModel::start(std::string_view worker, std::string_view process,
                                             WallTime now) {
  CoreProcess* found = edit(worker, process);
  if (!found) return std::nullopt;
  // Odd, so that a client which passes it through a double is sure to get it wrong.
  last_run_id_ = std::max({last_run_id_ + 1, least_run_id, Duration(now.time_since_epoch()).count()}) | 1;
  ++found->desired_token;
  found->run_id = last_run_id_;
  found->executions.back().active = false;
  found->executions.push_back({.id = ++database.last_execution_id,
                               .run_id = last_run_id_,
                               .state = found->latest().state,
                               .desired = State::running,
                               .active = true});
  return last_run_id_;
}

bool CoreModel::stop(std::string_view worker, std::string_view process) {
  CoreProcess* found = edit(worker, process);
  if (!found) return false;
  ++found->desired_token;
  found->executions.back().desired = State::stopping;
  return true;
}

const CoreProcess* CoreModel::find(std::string_view worker, std::string_view process) const {
  const auto owner = database.workers.find(worker);
  if (owner == database.workers.end()) return nullptr;
  const auto found = owner->second.processes.find(process);
  return found == owner->second.processes.end() ? nullptr : &found->second;
}

CoreProcess* CoreModel::edit(std::string_view worker, std::string_view process) {
  return const_cast<CoreProcess*>(find(worker, process));
}

const CoreProcess* CoreModel::process_with_id(std::int64_t id) const {
  for (const auto& [worker_name, worker] : database.workers) {
    for (const auto& [name, process] : worker.processes) {
      if (process.id == id) return &process;
    }
  }
  return nullptr;
}

const Execution* CoreModel::execution_with_id(std::int64_t id) const {
  return first_execution(database, [&](const Execution& execution) { return execution.id == id; });
}

const Execution* CoreModel::execution_of_run(std::int64_t run_id) const {
  return first_execution(database, [&](const Execution& execution) { return execution.run_id == run_id; });
}

}  // namespace pillion::sandbox
