#include "simulation/core/history.hpp"

#include <algorithm>
#include <span>

#include "base/text.hpp"

namespace pillion::test {

std::string History::Run::print(logs::LineNumber number) {
  lines.push_back(number);
  return format("run {} line {}", index, lines.size() - 1);
}

void History::Run::saved(Instant now) {
  is_saved = is_saved || began < now;
  is_outcome_saved = is_outcome_saved || (ended && *ended < now);
}

void History::Run::pillion_killed(logs::LineNumber journal_end) {
  lines_lost = std::ranges::count_if(lines, [&](logs::LineNumber line) { return line >= journal_end; });
  may_be_failed = may_be_failed || !is_outcome_saved;
}

History::Record History::read(const sandbox::Execution& execution) {
  Record record{&execution};
  for (const sandbox::LogLine& line : execution.logs.read()) {
    const auto words = split(line.message, ' ');
    const auto number = [&](std::size_t at) { return parse_integer<std::size_t>(words.at(at)).value(); };
    if (line.message.starts_with("[pillion] dropped ")) record.gap += number(2);
    if (!line.message.starts_with("run ")) continue;
    record.is_mixed = record.is_mixed || record.run.value_or(number(1)) != number(1);
    record.run = number(1);
    record.lines.push_back(number(3));
  }
  return record;
}

std::string History::audit(const sandbox::CoreProcess& process) const {
  std::vector<std::size_t> recorded;
  std::vector<Record> rest;
  for (const sandbox::Execution& execution : process.executions) {
    if (!execution.run_id) continue;
    const Record record = read(execution);
    if (record.run) {
      if (std::string broken = audit_record(record); !broken.empty())
        return format("{}: run {}", broken, *record.run);
      recorded.push_back(*record.run);
    } else {
      rest.push_back(record);
    }
  }
  const std::string broken = audit_order(recorded);
  return broken.empty() ? audit_rest(recorded, rest) : broken;
}

std::string History::audit_record(const Record& record) const {
  if (record.is_mixed) return "an execution has the lines of one run";
  const Run& run = runs_.at(*record.run);
  if (std::ranges::adjacent_find(record.lines, std::greater_equal()) != record.lines.end())
    return "an execution has its lines once and in order";
  const std::size_t stored =
      std::ranges::count_if(record.lines, [&](std::size_t line) { return line < run.lines_owed(); });
  const std::size_t excused = allows_gaps_ || run.lines_lost > 0 ? record.gap : 0;
  if (stored + excused < run.lines_owed()) return "an execution has all the lines of its run";
  return has_outcome(record, run) ? "" : "an execution has the outcome of its run";
}

bool History::has_outcome(const Record& record, const Run& run) {
  const sandbox::State state = record.execution->state;
  return state == sandbox::State::idle ? run.may_be_idle
                                       : state == sandbox::State::failed && run.may_be_failed;
}

std::string History::audit_order(const std::vector<std::size_t>& recorded) const {
  for (std::size_t at = 0; at < recorded.size(); ++at) {
    const Run& run = runs_.at(recorded[at]);
    for (const std::size_t before : std::span(recorded).first(at)) {
      if (before == run.index) return format("no run has two executions: run {}", before);
      // An overlapping run waits for the one that has the directory, and is passed by those that end sooner.
      const Run& other = runs_.at(before);
      const bool may_follow = run.overlaps && (!other.overlaps || other.began <= run.pillion_ended);
      if (before > run.index && !may_follow)
        return format("executions are in the order of their runs: {} before {}", before, run.index);
    }
  }
  return "";
}

/// An execution with no child's line must be that of a run whose lines a kill took or a gap stands for.
std::string History::audit_rest(const std::vector<std::size_t>& recorded, std::vector<Record> rest) const {
  std::vector<const Run*> missing;
  for (const Run& run : runs_) {
    if (std::ranges::count(recorded, run.index) == 0) missing.push_back(&run);
  }
  // Those that fewest executions would do for choose first.
  std::ranges::sort(missing, std::greater(), [](const Run* run) {
    return std::tuple(run->is_saved, run->may_be_idle != run->may_be_failed, run->lines_owed());
  });
  std::ranges::sort(rest, {}, [](const Record& record) {
    return std::pair(record.execution->state != sandbox::State::idle, record.gap);
  });
  for (const Run* run : missing) {
    const auto found = std::ranges::find_if(rest, [&](const Record& record) {
      return has_outcome(record, *run) &&
             (!run->is_saved || (allows_gaps_ ? record.gap : 0) >= run->lines_owed());
    });
    if (found != rest.end()) {
      rest.erase(found);
    } else if (run->is_saved) {
      return format("each run has an execution: run {}", run->index);
    }
  }
  return rest.size() > excused_ ? "each execution has a run" : "";
}

}  // namespace pillion::test
