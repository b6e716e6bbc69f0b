#include "core/roster.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"

namespace pillion::core {

void Roster::add(const std::shared_ptr<Agent>& agent) {
  agents_[agent->name()] = agent;
  batcher_.add(agent->outbox());
}

void Roster::remove(std::string_view name) {
  const auto found = agents_.find(name);
  if (found == agents_.end()) return;
  batcher_.remove(found->second->outbox());
  agents_.erase(found);
}

Agent* Roster::find(std::string_view name) const {
  const auto found = agents_.find(name);
  return found == agents_.end() ? nullptr : found->second.get();
}

bool Roster::has_more_to_send(bool beyond_one_beat) const {
  std::uint64_t lines = 0;
  for (const auto& [name, agent] : agents_) {
    if (agent->expects_run_id()) return true;
    lines += agent->outbox().sendable();
  }
  const BatchSize room = beyond_one_beat ? batcher_.room() : BatchSize{};
  return lines > room.entries || outboxes_.staged.bytes > room.bytes;
}

bool Roster::is_all_in(const Listing& listing) const {
  return std::ranges::all_of(agents_, [&](const auto& entry) { return listing.contains(entry.first); });
}

bool Roster::has_unsaved_ack() const {
  return std::ranges::any_of(agents_, [](const auto& entry) { return entry.second->has_unsaved_ack(); });
}

bool Roster::needs_survey() const {
  return std::ranges::any_of(agents_, [](const auto& entry) { return entry.second->needs_survey(); });
}

void Roster::surveyed(const std::expected<Listing, RequestOutcome>& listing) {
  for (const auto& [name, agent] : agents_) {
    if (listing) {
      const auto listed = listing->find(name);
      agent->surveyed(listed == listing->end() ? Listed{} : listed->second);
    } else if (listing.error() == RequestOutcome::barred && agent->needs_survey()) {
      agent->asked(RequestOutcome::barred);
    }
  }
}

Roster::Contents Roster::compose(const config::Core& worker, bool last, std::string& body) {
  Contents contents;
  std::vector<Report> reports;
  reports.reserve(agents_.size());
  for (const auto& [name, agent] : agents_) {
    if (const auto report = agent->report(last)) reports.push_back(*report);
    contents.has_news = contents.has_news || agent->is_sending_news();
    contents.has_new_ack = contents.has_new_ack || agent->is_sending_new_ack();
  }
  body = begin_beat(worker, reports);
  // News does not wait for Core to store a child's lines. Constant news leaves them every second beat.
  has_left_out_ = contents.has_news && !last && !has_left_out_ && outboxes_.staged_output > 0;
  contents.has_left_out = has_left_out_;
  if (!has_left_out_) contents.lines = batcher_.pack(body, !last && !contents.has_news);
  end_beat(body);
  return contents;
}

Duration Roster::settle(BeatOutcome outcome, Duration round_trip, std::span<const Command> commands) {
  has_left_out_ = has_left_out_ && outcome == BeatOutcome::accepted;
  batcher_.settle(outcome, round_trip);
  for (const Command& command : commands) {
    if (Agent* agent = find(command.process)) agent->hear(command);
  }
  for (const auto& [name, agent] : agents_) agent->beat_ended(outcome == BeatOutcome::accepted);
  return batcher_.core_time();
}

bool Roster::keep_only_last_lines(const std::function<bool(supervise::Process&)>& is_last_chance) {
  constexpr std::size_t fair_number = 16;
  const auto has_lines = [](const auto& entry) { return entry.second->outbox().waiting() > 0; };
  const auto sharers = static_cast<std::size_t>(std::ranges::count_if(agents_, has_lines));
  bool is_ready = true;
  for (const auto& [name, agent] : agents_) {
    Outbox& outbox = agent->outbox();
    const std::size_t room = outbox.waiting() == 0 ? 0 : batcher_.room().entries / sharers;
    // Lines that are safe in a journal give way only to a fair number of the same run's last.
    const bool is_worth_it = room >= fair_number && outbox.cursor() >= outbox.spans().last().first;
    if (room == 0 || !is_last_chance(agent->process())) continue;
    if (is_worth_it || !agent->process().checkpoint().is_kept())
      is_ready = outbox.keep_only_last(room) && is_ready;
  }
  return is_ready;
}

void Roster::give_up_set_aside(const std::function<bool(supervise::Process&)>& is_last_chance) {
  for (const auto& [name, agent] : agents_) {
    if (is_last_chance(agent->process())) agent->outbox().give_up_set_aside();
  }
}

void Roster::tell_of_local_lines(bool on_terminal) {
  constexpr std::size_t most_names = 5;

  std::vector<std::string> names;
  for (const auto& [name, agent] : agents_) {
    if (agent->take_local_notice(on_terminal)) names.push_back(name);
  }
  if (names.empty()) return;
  const std::string whose =
      names.size() > most_names ? format("{} processes", names.size()) : join(names, ", ");
  log::warning("the lines of {} stay local: {}", whose, local_lines_advice);
}

void Roster::tell_of_unsent_lines() const {
  std::array<ProcessHealth, 2> left;
  auto& [lost, kept] = left;
  for (const auto& [name, agent] : agents_) {
    const ProcessHealth health = agent->health();
    ProcessHealth& sum = agent->process().checkpoint().is_kept() ? kept : lost;
    sum.lines_waiting += health.lines_waiting;
    sum.runs_waiting += health.runs_waiting;
  }
  const auto amount = [](const ProcessHealth& sum) {
    const std::string runs = sum.runs_waiting > 0 ? counted(sum.runs_waiting, "run") + " and " : "";
    return runs + counted(sum.lines_waiting, "line");
  };
  if (kept.lines_waiting + kept.runs_waiting > 0)
    log::info("{} for Core left in the journal, for the next start", amount(kept));
  if (lost.lines_waiting + lost.runs_waiting > 0) log::warning("{} did not reach Core", amount(lost));
}

}  // namespace pillion::core
