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
      last_inherited_(spans_.last()),
      next_(cursor) {
  reader_->keep_only_newest(store_limit_);
}

Outbox::~Outbox() {
  shared_.staged -= staged();
  shared_.staged_output -= std::ranges::count(entries_, Entry::Kind::output, &Entry::kind);
}

void Outbox::begin_span(logs::LineNumber first) {
  spans_.add({.first = std::max({first, next_, spans_.last().first})});
}

void Outbox::assign(RunId run, bool used) {
  if (this->run()) begin_span(process_.lines().end());
  Span span{.first = std::max(spans_.last().first, next_), .run = run};
  if (used) {
    const auto since_1970 = std::max<Duration>(shared_.scheduler.wall_time().time_since_epoch(), 0s);
    span.sequence = std::max<Sequence>(since_1970 / 1us, spans_.above(span.first) + Spans::margin);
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
    } else if (next_ < skip_until_) {
      stage_gap(place.span, std::min(skip_until_, place.end), false);
    } else if (const logs::Excerpt excerpt = reader_->read(next_, read_size); excerpt.first > next_) {
      const bool is_inherited = place.span.first < last_inherited_.first || place.span == last_inherited_;
      stage_gap(place.span, std::min(excerpt.first, place.end), is_inherited && excerpt.first >= place.end);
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
    const bool is_note = record.message.starts_with(logs::note_prefix);
    if (captured ? is_blank(record.message) : !is_note) continue;
    const std::size_t start = text_.size();
    format_->append(text_, place.span.sequence_of(next_), record, levels_.of(record));
    entries_.push_back({next_, static_cast<std::uint32_t>(text_.size() - start),
                        is_note ? Entry::Kind::note : Entry::Kind::output});
    shared_.staged += {1, text_.size() - start};
    shared_.staged_output += is_note ? 0 : 1;
  }
}

void Outbox::stage_gap(const Span& span, logs::LineNumber end, bool is_lost_tail) {
  // The last of the lost lines lends its sequence: if an earlier Pillion sent that one, it sent them all.
  // What a power cut took is likely to have been sent, and more besides, so that gap has a sequence of its
  // own.
  const std::string entry =
      mark(span, end - 1 + (is_lost_tail ? Spans::margin : 0),
           format("dropped {} that could not be kept for Core{}", counted(end - next_, "line"),
                  is_lost_tail ? ", less any that it got before the restart" : ""));
  text_ += entry;
  entries_.push_back({next_, static_cast<std::uint32_t>(entry.size()), Entry::Kind::mark});
  shared_.staged += {1, entry.size()};
  dropped_ += end - next_;
  next_ = end;
}

std::string Outbox::mark(const Span& span, logs::LineNumber line, std::string_view text) const {
  std::string entry;
  EntryFormat(process_.spec().name, *span.run)
      .append(entry, span.sequence_of(line),
              {format_timestamp(shared_.scheduler.wall_time()), logs::Source::err,
               format("{}{}", logs::note_prefix, text)},
              logs::Level::error);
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
  const auto marks =
      std::ranges::count(std::span(entries_).first(offered_.entries), Entry::Kind::mark, &Entry::kind);
  sent_ += offered_.entries - marks;
  shared_.accepted += offered_.entries;
  remove_front(std::exchange(offered_, {}));
}

bool Outbox::failed_alone(BeatOutcome outcome) {
  constexpr std::size_t most_set_aside = 64;
  const Entry entry = entries_.front();
  const bool refused = outcome == BeatOutcome::refused;
  // A connection may well break twice by chance, and trying again costs little.
  if (++failures_alone_ < (outcome == BeatOutcome::broke ? 5U : 2U) && !retried_) return true;
  if (!refused && (entry.kind == Entry::Kind::mark || set_aside_.size() == most_set_aside)) return false;

  SetAside line = retried_.value_or(SetAside{entry.line, text_.substr(0, entry.size)});
  line.failed(shared_.scheduler.now(), shared_.accepted);
  remove_front({1, entry.size});
  if (entry.kind == Entry::Kind::mark) return true;
  if (refused || line.strikes == SetAside::most_strikes) {
    give_up_line(entry.line, refused ? "refused" : "failed on");
  } else {
    set_aside_.insert(std::ranges::upper_bound(set_aside_, line.line, {}, &SetAside::line), std::move(line));
  }
  return true;
}

bool Outbox::retry_set_aside() {
  const auto due = std::ranges::min_element(set_aside_, {}, &SetAside::retry_at);
  if (held_ || retried_ || due == set_aside_.end() || shared_.scheduler.now() < due->retry_at) return false;
  add_front({due->line, static_cast<std::uint32_t>(due->text.size()), Entry::Kind::output}, due->text);
  retried_ = std::move(*due);
  set_aside_.erase(due);
  return true;
}

void Outbox::give_up_line(logs::LineNumber line, std::string_view why) {
  const Span span = spans_.find(line).span;
  if (!span.run) return;
  log::warning("dropped a line of {} that Core {}", process_.spec().name, why);
  ++dropped_;
  const std::string text = mark(span, line, format("dropped 1 line that Core {}", why));
  add_front({line, static_cast<std::uint32_t>(text.size()), Entry::Kind::mark}, text);
}

bool Outbox::keep_only_last(std::size_t room) {
  const logs::LineNumber end = run() ? process_.lines().end() : spans_.last().first;
  // Each span may need a gap line.
  const std::size_t marks = spans_.all().size() + set_aside_.size();
  if (skip_until_ == 0 && sendable() + set_aside_.size() > room && room > marks && end > room) {
    next_ = entries_.empty() ? next_ : entries_.front().line;
    remove_front(staged());
    skip_until_ = end - (room - marks);
  }
  stage(full_batch);
  give_up_set_aside();
  return next_ >= end || staged().reaches({room, full_batch.bytes});
}

void Outbox::give_up_set_aside() {
  if (retried_) failed_alone(BeatOutcome::broke);
  // If Core has taken no line since, it may be failing on all of them.
  for (; !set_aside_.empty() && set_aside_.back().is_to_blame(shared_.accepted); set_aside_.pop_back())
    give_up_line(set_aside_.back().line, "failed on");
}

void Outbox::add_front(const Entry& entry, const std::string& text) {
  text_.insert(0, text);
  entries_.insert(entries_.begin(), entry);
  shared_.staged += {1, text.size()};
  shared_.staged_output += entry.kind == Entry::Kind::output ? 1 : 0;
  failures_alone_ = 0;
}

void Outbox::remove_front(BatchSize size) {
  const auto removed = std::span(entries_).first(size.entries);
  shared_.staged_output -= std::ranges::count(removed, Entry::Kind::output, &Entry::kind);
  shared_.staged -= size;
  text_.erase(0, size.bytes);
  entries_.erase(entries_.begin(), entries_.begin() + std::ssize(removed));
  failures_alone_ = 0;
  retried_.reset();
  if (entries_.empty() && next_ >= process_.lines().end()) {
    text_.shrink_to_fit();
    entries_.shrink_to_fit();
  }
}

logs::LineNumber Outbox::cursor() const {
  // A line that was set aside may have come back ahead of an earlier one's mark.
  logs::LineNumber least = set_aside_.empty() ? next_ : set_aside_.front().line;
  for (const Entry& entry : std::span(entries_).first(std::min<std::size_t>(entries_.size(), 2)))
    least = std::min(least, entry.line);
  return least;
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
  return sendable() + set_aside_.size() + without_run;
}

}  // namespace pillion::core
