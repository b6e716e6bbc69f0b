#include "simulation/core/referee.hpp"

#include "base/text.hpp"

namespace pillion::test {
namespace {

/// The number that follows `prefix`, if the message begins with that.
std::optional<std::uint64_t> number_after(std::string_view prefix, std::string_view message) {
  if (!message.starts_with(prefix)) return std::nullopt;
  message.remove_prefix(prefix.size());
  return parse_integer<std::uint64_t>(message.substr(0, message.find(' ')));
}

std::optional<std::uint64_t> gap_size(std::string_view message) {
  return number_after("[pillion] dropped ", message);
}

bool ended(sandbox::State state) { return state == sandbox::State::idle || state == sandbox::State::failed; }

}  // namespace

void Referee::require(bool condition, std::string_view promise, const Slot* slot) {
  if (condition || !broken_.empty()) return;
  broken_ = format("{} ({} at {})", promise, slot ? slot->spec.name : "worker",
                   (rig_.clock.now().time_since_epoch() - 1h) / 1ms);
}

/// Also gives the run's name to its lines so far, if it has only just got one.
std::optional<std::int64_t> Referee::run_of(const Slot& slot) {
  if (!rig_.client) return std::nullopt;
  const auto run = rig_.client->health_of(*slot.process).run_id;
  if (!run || slot.state() != supervise::State::running) return run;
  Watched& seen = watched(slot);
  for (std::size_t at = seen.lines.size(); at-- > seen.earlier_lives;) {
    if (seen.lines[at].run || seen.lines[at].status_run != slot.process->status().run) break;
    seen.lines[at].run = run;
    seen.lines[at].named_at = rig_.clock.now();
  }
  return run;
}

void Referee::wrote(const Slot& slot, std::uint64_t line_id) {
  const auto run = run_of(slot);
  watched(slot).lines.push_back({line_id, slot.journal->end(), slot.process->status().run, run});
}

void Referee::launched(const Slot& slot) {
  require(slot.launcher.alive() == 1, "at most one live child", &slot);
  Watched& seen = watched(slot);
  // Who started it shows only in the next status.
  if (rig_.client && is_over(slot.state())) seen.child_run = rig_.client->health_of(*slot.process).run_id;
}

void Referee::status_changed(const Slot& slot) {
  Watched& seen = watched(slot);
  const supervise::Status& status = slot.process->status();
  const bool running = status.state == supervise::State::running;
  (running ? seen.has_run : seen.has_rested) = true;
  if (status.stopped_by == supervise::Origin::cli) seen.has_run = true;  // The latest command wins.
  if (status.started_by != supervise::Origin::core) seen.self_started = true;

  const auto run = std::exchange(seen.child_run, std::nullopt);
  if (!run || status.started_by != supervise::Origin::core) return;
  if (slot.spec.type == config::ProcessType::progressive) {
    require(seen.executed.insert(*run).second, "no runId is executed twice", &slot);
  }
  require(!opened_by_pillion_.contains(*run) || memos_failed_, "a start that Pillion asked for never spawns",
          &slot);
}

void Referee::commanded(const Slot& slot) {
  Watched& seen = watched(slot);
  seen.token = rig_.in_core(slot)->desired_token;
  seen.has_run = slot.process && slot.state() == supervise::State::running;
  seen.has_rested = !seen.has_run;
  // A stop in the very first reply is taken for one that was aimed at an earlier run of a job.
  const core::Health& health = rig_.client->health();
  seen.interrupted = health.beats == health.failures && slot.spec.type == config::ProcessType::progressive;
}

void Referee::sending(const http::Request& request) {
  if (!is_beat(request)) return;
  require(rig_.network.beats_in_flight == 0, "never two beats in flight");
  const auto beat = sandbox::parse_beat(request.body);
  require(beat && beat->processes.size() == rig_.slots.size(), "every beat is a whole, valid snapshot");
  in_flight_ = beat.value_or(sandbox::Beat{});
  for (const Slot& slot : rig_.slots) {
    run_of(slot);
    const auto report =
        std::ranges::find(in_flight_.processes, slot.spec.name, &sandbox::Beat::Process::name);
    if (report != in_flight_.processes.end()) check_ack(slot, *report);
  }
}

void Referee::check_ack(const Slot& slot, const sandbox::Beat::Process& report) {
  const sandbox::CoreProcess* process = rig_.in_core(slot);
  if (!process || history_lost_) return;
  require(report.ack_token <= process->desired_token, "no ack of a command that was never given", &slot);
  Watched& seen = watched(slot);
  if (report.ack_token != process->desired_token || seen.token != process->desired_token) return;
  seen.token = 0;

  const bool may_name_a_run = seen.self_started && !rig_.options.config.operator_user.empty();
  if (process->latest().desired == sandbox::State::running) {
    require(seen.has_run || seen.interrupted || may_name_a_run, "no ack before handling", &slot);
    require(!ended(report.state) || seen.has_rested || seen.interrupted, "an ack comes with its state",
            &slot);
  } else if (process->latest().desired == sandbox::State::stopping) {
    require(seen.has_rested || seen.interrupted, "no ack before handling", &slot);
  }
}

void Referee::arriving(const http::Request& request) {
  if (!is_beat(request)) return;
  for (const auto& [name, run, line] : in_flight_.logs) {
    require(sandbox::is_storable(line), "every entry is one that Core can store");
    const auto [earlier, is_new] = watched_[name].sent.try_emplace({run, line.sequence}, line.message);
    // After a restart the store may have lost a line that was sent, and its gap line is then passed over.
    const bool is_gap = gap_size(line.message) || (restarted_ && gap_size(earlier->second));
    require(is_new || earlier->second == line.message || is_gap || memos_failed_,
            "no sequence is used twice");
  }
}

void Referee::handled(const http::Request& request) {
  if (request.method != "PUT") return;
  for (const Slot& slot : rig_.slots) {
    const sandbox::CoreProcess* process = rig_.in_core(slot);
    if (process != nullptr && process->run_id && request.target.contains(format("/{}/", process->id)) &&
        !history_lost_) {
      opened_by_pillion_.insert(*process->run_id);
    }
  }
}

void Referee::pillion_ended(bool with_children) {
  restarted_ = true;
  if (!rig_.has_state_dir) opened_by_pillion_.clear();
  for (const Slot& slot : rig_.slots) {
    Watched& seen = watched(slot);
    // The line itself, or the memo that named its run, may not have reached the disk.
    std::erase_if(seen.lines, [&](const Written& line) {
      return line.number >= slot.journal->end() || line.named_at + slot.journal->latency >= rig_.clock.now();
    });
    seen.earlier_lives = seen.lines.size();
    seen.interrupted = seen.interrupted || with_children || memos_failed_ || slot.process->status().run == 0;
    if (!rig_.has_state_dir) seen.executed.clear();
  }
}

bool Referee::agrees_with_core(const Slot& slot) const {
  const sandbox::CoreProcess* process = rig_.in_core(slot);
  if (!process || process->ack_token != process->desired_token) return false;
  const std::string_view shown = word_for(process->latest().state);
  const bool failed_earlier = shown == "failed" && slot.state() == supervise::State::idle && restarted_;
  return (shown == name_of(slot.state()) || failed_earlier) &&
         rig_.client->health_of(*slot.process).lines_waiting == 0;
}

void Referee::check_lines(const Slot& slot) {
  // A memo that could not be written leaves the next Pillion with an older idea of the runs.
  if (memos_failed_ && restarted_) return;
  std::set<std::uint64_t> stored;
  for (const auto& execution : rig_.in_core(slot)->executions) check_execution(slot, execution, stored);
}

void Referee::check_execution(const Slot& slot, const sandbox::Execution& execution,
                              std::set<std::uint64_t>& stored) {
  std::set<std::uint64_t> owed;
  for (const Written& line : watched(slot).lines) {
    if (line.run && line.run == execution.run_id && !history_lost_) owed.insert(line.id);
  }

  std::uint64_t last_id = 0;
  std::uint64_t last_sequence = 0;
  std::uint64_t counted_as_lost = 0;
  for (const sandbox::LogLine& line : execution.logs.read()) {
    if (const auto gap = gap_size(line.message)) {
      require(
          restarted_ || history_lost_ || last_sequence + *gap <= static_cast<std::uint64_t>(line.sequence),
          "a gap counts no line that was stored", &slot);
      counted_as_lost += *gap;
    } else if (const auto id = number_after("line ", line.message)) {
      require(stored.insert(*id).second || history_lost_, "each line is stored once", &slot);
      require(*id > last_id || history_lost_, "lines are stored in order", &slot);
      const auto passed = static_cast<std::uint64_t>(std::distance(owed.begin(), owed.lower_bound(*id)));
      require(passed <= std::exchange(counted_as_lost, 0), "each line is stored or inside a counted gap",
              &slot);
      owed.erase(owed.begin(), owed.upper_bound(*id));
      last_id = *id;
    }
    last_sequence = line.sequence;
  }
  require(owed.size() <= counted_as_lost, "each line is stored or inside a counted gap", &slot);
}

}  // namespace pillion::test
