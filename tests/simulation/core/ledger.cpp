#include "simulation/core/ledger.hpp"

#include <ranges>

#include "base/text.hpp"

namespace pillion::test {
namespace {

std::optional<std::size_t> number_after(std::string_view prefix, std::string_view message) {
  if (!message.starts_with(prefix)) return std::nullopt;
  message.remove_prefix(prefix.size());
  return parse_integer<std::size_t>(message.substr(0, message.find(' ')));
}

std::optional<std::size_t> gap_size(std::string_view message) {
  return number_after("[pillion] dropped ", message);
}
std::optional<std::size_t> line_index(std::string_view message) { return number_after("line ", message); }

}  // namespace

std::string Ledger::print(logs::LineNumber number) {
  lines_.push_back(
      {number, clock_.now(), is_bound_, is_bound_ ? std::optional(clock_.now()) : std::nullopt, lowest_});
  return format("line {}", lines_.size() - 1);
}

void Ledger::bind(RunId run) {
  is_bound_ = true;
  lowest_ = last_bound_ = run;
}

void Ledger::unbind(bool is_new_job) {
  is_bound_ = false;
  lowest_ = last_bound_ + (is_new_job ? 1 : 0);
}

void Ledger::forget_runs() {
  is_bound_ = false;
  lowest_ = last_bound_ = 0;
}

void Ledger::loosen() {
  lowest_ = std::min(lowest_, last_bound_);
  for (Line& line : lines_) {
    if (!line.closed) line.lowest = std::min(line.lowest, last_bound_);
  }
}

void Ledger::close() {
  for (Line& line : lines_) line.closed = line.closed.value_or(clock_.now());
}

void Ledger::assign(std::size_t first, RunId run, bool alone) {
  for (std::size_t index = 0; index < lines_.size(); ++index) {
    Line& line = lines_[index];
    if (index >= first) {
      line.is_owed = true;
      line.lowest = line.highest = run;
    } else if (alone) {
      line.highest = std::min(line.highest, run - 1);
    }
  }
}

void Ledger::heard_of(RunId run) {
  if (run <= newest_heard_) return;
  for (Line& line : lines_ | std::views::take(passed_on_)) {
    if (line.closed && line.closed < passed_at_) line.highest = std::min(line.highest, newest_heard_);
  }
  newest_heard_ = run;
}

void Ledger::passed_on() {
  released_ = confirmed_;
  passed_at_ = clock_.now();
  while (passed_on_ < lines_.size() && lines_[passed_on_].printed < clock_.now()) ++passed_on_;
}

void Ledger::beat_sent() {
  in_beat_ = 0;
  unconfirmed_.clear();
}

void Ledger::confirmed() {
  confirmed_ = std::max(confirmed_, in_beat_);
  for (Arrival* arrival : unconfirmed_) arrival->is_confirmed = true;
}

void Ledger::lose_from(logs::LineNumber end) {
  for (Line& line : lines_ | std::views::drop(std::max(first_of_life_, arrived_)))
    line.is_owed = line.is_owed && line.number < end;
}

void Ledger::lose_unpassed() {
  for (Line& line : lines_ | std::views::drop(std::max({first_of_life_, passed_on_, arrived_})))
    line.is_owed = false;
}

void Ledger::lose_unsent(bool shim_lives) {
  const std::size_t end = shim_lives ? first_of_life_ : lines_.size();
  for (std::size_t index = arrived_; index < end; ++index) lines_[index].is_owed = false;
  passed_on_ = 0;
}

void Ledger::waive(std::string_view reason, Instant since) {
  for (Line& line : lines_) {
    if (line.is_waived || (line.printed < since && line.closed)) continue;
    line.is_waived = true;
    verdict_.waive(reason);
  }
  newest_waived_ = newest_heard_;
  forget_runs();
}

void Ledger::waive_renumbered(std::string_view reason) {
  if (renumbered_ <= released_) return;
  renumbered_ = 0;
  verdict_.waive(reason);
  waive(reason, released_ < lines_.size() ? lines_[released_].printed : clock_.now());
}

bool Ledger::is_waived(std::string_view message) const {
  const auto index = line_index(message);
  return index && lines_.at(*index).is_waived;
}

void Ledger::arrived(const sandbox::Beat::Log& entry, unsigned client) {
  const std::string& message = entry.line.message;
  verdict_.require(sandbox::is_storable(entry.line), "every entry is one that Core can store", name_);
  if (const auto index = line_index(message)) in_beat_ = *index + 1;
  arrived_ = std::max(arrived_, in_beat_);

  Arrival& first = arrivals_.try_emplace({entry.run_id, entry.line.sequence}, message, client).first->second;
  unconfirmed_.push_back(&first);
  // A gap takes the sequence of its last line, which another Pillion may have had, or a beat whose reply was
  // lost.
  const bool stands_in = first.client != client ? gap_size(message) || gap_size(first.message)
                                                : gap_size(message) && !first.is_confirmed;
  verdict_.require(first.message == message || stands_in || entry.run_id <= newest_waived_,
                   "no sequence is used twice", name_);
}

std::size_t Ledger::owed_between(std::size_t first, std::size_t end) const {
  return std::ranges::count_if(std::span(lines_).subspan(first, end - first),
                               [](const Line& line) { return line.is_owed && !line.is_waived; });
}

std::string Ledger::audit(const sandbox::CoreProcess& process, bool counts_waivers) {
  std::size_t next = 0;
  std::size_t counted = 0;
  for (const sandbox::Execution& execution : process.executions) {
    if (std::string broken = audit_gaps(execution, counts_waivers); !broken.empty()) return broken;
    for (const sandbox::LogLine& stored : execution.logs.read()) {
      counted += gap_size(stored.message).value_or(0);
      const auto index = line_index(stored.message);
      if (!index || is_waived(stored.message)) continue;
      const Line& line = lines_[*index];
      if (*index < next) return format("each line is stored once and in order: line {}", *index);
      if (execution.run_id < line.lowest || execution.run_id > line.highest)
        return format("each line is stored under its own execution: line {}", *index);
      const std::size_t missing = owed_between(next, *index);
      if (missing > counted) return format("each line is stored or inside a counted gap: before {}", *index);
      counted = 0;
      next = *index + 1;
    }
  }
  if (owed_between(next, lines_.size()) <= counted) return "";
  return format("each line is stored or inside a counted gap: from {}", next);
}

std::string Ledger::audit_gaps(const sandbox::Execution& execution, bool counts_waivers) {
  if (execution.run_id <= newest_waived_) return "";
  const auto arrival = [&](std::int64_t sequence) { return arrivals_.at({*execution.run_id, sequence}); };
  std::int64_t previous = 0;
  for (const sandbox::LogLine& stored : execution.logs.read()) {
    const auto size = static_cast<std::int64_t>(gap_size(stored.message).value_or(0));
    if (previous + size > stored.sequence) {
      if (previous == 0 ||
          (arrival(previous).client == arrival(stored.sequence).client && arrival(previous).is_confirmed))
        return "a gap counts no line that was stored";
      if (counts_waivers) verdict_.waive(waiver::overcount);
    }
    previous = stored.sequence;
  }
  return "";
}

}  // namespace pillion::test
