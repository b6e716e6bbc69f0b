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

bool Roster::owes_lines() const {
  return std::ranges::any_of(agents_, [](const auto& entry) { return entry.second->owes_lines(); });
}

bool Roster::needs_survey() const {
  return std::ranges::any_of(agents_, [](const auto& entry) { return entry.second->needs_survey(); });
}

void Roster::surveyed(const std::expected<Listing, RequestOutcome>& listing) {
  for (const auto& [name, agent] : agents_) {
    if (listing) {
      const auto listed = listing->find(name);
      agent->surveyed(listed == listing->end() ? supervise::State::idle : listed->second.state);
    } else if (listing.error() == RequestOutcome::barred && agent->needs_survey()) {
      agent->asked(RequestOutcome::barred);
    }
  }
}

Roster::Beat Roster::compose(const config::Core& worker, bool last) {
  std::vector<Report> reports;
  reports.reserve(agents_.size());
  for (const auto& [name, agent] : agents_) reports.push_back(agent->report(last));
  std::string body = begin_beat(worker, reports);
  const BatchSize lines = batcher_.pack(body);
  end_beat(body);
  return {std::move(body), lines};
}

void Roster::settle(BeatOutcome outcome, std::span<const Command> commands) {
  batcher_.settle(outcome);
  for (const Command& command : commands) {
    if (Agent* agent = find(command.process)) agent->hear(command);
  }
  for (const auto& [name, agent] : agents_) agent->beat_ended(outcome == BeatOutcome::accepted);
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
  std::uint64_t kept = 0;
  std::uint64_t lost = 0;
  for (const auto& [name, agent] : agents_) (agent->keeps_lines() ? kept : lost) += agent->outbox().waiting();
  if (kept > 0) log::info("{} for Core left in the journal, for the next start", counted(kept, "line"));
  if (lost > 0) log::warning("{} did not reach Core", counted(lost, "line"));
}

}  // namespace pillion::core
