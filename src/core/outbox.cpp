#include "core/outbox.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "logs/output.hpp"

namespace pillion::core {

Outbox::Outbox(Shared& shared, supervise::Process& process, Spans spans, logs::LineNumber cursor)
    : shared_(shared),
      process_(process),
      reader_(process.lines().open_reader()),
      spans_(std::move(spans)),
      next_(cursor) {
  reader_->keep_only_newest(store_limit_);
}

void Outbox::begin_span(logs::LineNumber first) {
  spans_.add({.first = std::max({first, next_, spans_.last().first})});
}

void Outbox::assign(RunId run, bool used) {
  // For lines that were sent but never reached the journal, should the clock have been set back.
  constexpr Sequence margin = 1'000'000;

  if (this->run()) begin_span(process_.lines().end());
  Span span{.first = std::max(spans_.last().first, next_), .run = run};
  if (used) {
    const auto since_1970 = std::max<Duration>(shared_.scheduler.wall_time().time_since_epoch(), 0s);
    span.sequence = std::max<Sequence>(since_1970 / 1us, spans_.above(span.first) + margin);
  }
  spans_.add(span);
}

void Outbox::fill() {
  constexpr std::uint64_t local_limit = std::uint64_t{1} << 20U;

  if (!shared_.staged.reaches({2 * full_batch.entries, 2 * full_batch.bytes})) stage(full_batch);

  // The store's limit knows nothing of runs, so it must wait until earlier runs have been delivered.
  const bool limited = !run() && without_run_ != WithoutRun::all && cursor() >= spans_.last().first;
  const std::uint64_t limit = limited ? local_limit : 0;
  if (store_limit_ != limit) reader_->keep_only_newest(limit);
  store_limit_ = limit;
}

void Outbox::stage(BatchSize wanted) {
  constexpr std::size_t read_size = 65536;

  logs::Lines& lines = process_.lines();
  while (next_ < lines.end() && !staged().reaches(wanted)) {
    const Spans::Place place = spans_.find(next_);
    if (!place.span.run) {
      if (next_ >= spans_.last().first && without_run_ != WithoutRun::nothing) return;
      next_ = std::min(place.end, lines.end());
    } else if (const logs::Excerpt excerpt = reader_->read(next_, read_size); excerpt.first > next_) {
      stage_gap(place.span, std::min(excerpt.first, place.end));
    } else if (excerpt.records.empty()) {
      return;
    } else {
      stage_records(excerpt.records, place, wanted);
    }
  }
}

bool Outbox::captures(logs::Source source) const {
  return shared_.capture_console && logs::is_captured(process_.spec().capture, source);
}

void Outbox::stage_records(std::string_view records, const Spans::Place& place, BatchSize wanted) {
  if (!format_ || format_->run() != place.span.run) format_.emplace(process_.spec().name, *place.span.run);
  const bool out = captures(logs::Source::out);
  const bool err = captures(logs::Source::err);
  for (; !records.empty() && next_ < place.end && !staged().reaches(wanted); ++next_) {
    const logs::Record record = logs::Record::take(records);
    const bool captured = record.source == logs::Source::out ? out : err;
    if (captured ? is_blank(record.message) : !record.message.starts_with(logs::note_prefix)) continue;

    const std::size_t start = text_.size();
    format_->append(text_, place.span.sequence_of(next_), record);
    entries_.push_back({next_, static_cast<std::uint32_t>(text_.size() - start), false});
    shared_.staged += {1, text_.size() - start};
  }
}

void Outbox::stage_gap(const Span& span, logs::LineNumber end) {
  // The last of the lost lines lends its sequence: if an earlier Pillion sent that one, it sent them all.
  const std::string entry =
      mark(span, end - 1, format("dropped {} that could not be kept for Core", counted(end - next_, "line")));
  text_ += entry;
  entries_.push_back({next_, static_cast<std::uint32_t>(entry.size()), true});
  shared_.staged += {1, entry.size()};
  dropped_ += end - next_;
  next_ = end;
}

std::string Outbox::mark(const Span& span, logs::LineNumber line, std::string_view text) const {
  std::string entry;
  EntryFormat(process_.spec().name, *span.run)
      .append(entry, span.sequence_of(line),
              {format_timestamp(shared_.scheduler.wall_time()), logs::Source::err,
               format("{}{}", logs::note_prefix, text)});
  return entry;
}

BatchSize Outbox::offer(BatchSize share, std::size_t spare, std::string& body) {
  if (held_) return {};
  stage({offered_.entries + share.entries, offered_.bytes + std::max<std::size_t>(share.bytes, 1)});

  BatchSize taken;
  for (const Entry& entry : std::span(entries_).subspan(offered_.entries)) {
    const std::size_t room = taken.entries == 0 ? spare : share.bytes;
    if (taken.entries == share.entries || taken.bytes + entry.size > room) break;
    taken += {1, entry.size};
  }
  body.append(text_, offered_.bytes, taken.bytes);
  offered_ += taken;
  return taken;
}

void Outbox::confirm() {
  if (!offered()) return;
  sent_ += std::ranges::count(std::span(entries_).first(offered_.entries), false, &Entry::is_mark);
  remove_front(std::exchange(offered_, {}));
}

void Outbox::refused() {
  if (!refused_once_) {
    refused_once_ = true;
    return;
  }
  const Entry entry = entries_.front();
  remove_front({1, entry.size});
  const Span span = spans_.find(entry.line).span;
  if (entry.is_mark || !span.run) return;

  log::warning("dropped a line of {} that Core refuses", process_.spec().name);
  ++dropped_;
  const std::string replacement = mark(span, entry.line, "dropped 1 line that Core refused");
  text_.insert(0, replacement);
  entries_.insert(entries_.begin(), {entry.line, static_cast<std::uint32_t>(replacement.size()), true});
  shared_.staged += {1, replacement.size()};
}

void Outbox::remove_front(BatchSize load) {
  text_.erase(0, load.bytes);
  entries_.erase(entries_.begin(), entries_.begin() + static_cast<std::ptrdiff_t>(load.entries));
  shared_.staged -= load;
  refused_once_ = false;
  if (entries_.empty() && next_ >= process_.lines().end()) {
    text_.shrink_to_fit();
    entries_.shrink_to_fit();
  }
}

void Outbox::release() {
  if (releasable() == 0) return;
  released_ = cursor();
  spans_.forget_before(released_);
  reader_->release(released_);
}

std::uint64_t Outbox::waiting() const {
  const logs::LineNumber end = std::max(process_.lines().end(), next_);
  const logs::LineNumber without_run_from = std::clamp(spans_.last().first, next_, end);
  const std::uint64_t without_run = !run() && without_run_ == WithoutRun::all ? end - without_run_from : 0;
  return entries_.size() + spans_.count_with_run(next_, end) + without_run;
}

}  // namespace pillion::core
