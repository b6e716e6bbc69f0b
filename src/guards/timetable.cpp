#include "guards/timetable.hpp"

#include <algorithm>
#include <ranges>

#include "base/codec.hpp"

namespace pillion::guards {

void fields(auto& io, SavedSchedule::Span& span) { io("from", span.from)("to", span.to); }

void fields(auto& io, SavedSchedule& saved) {
  io("schedule", saved.schedule)("passed", saved.passed).if_any("queued", saved.is_queued);
  io.if_any("lastSuccess", saved.last_success);
}

namespace {

using calendar::Time;
using Span = SavedSchedule::Span;
using When = state::Checkpoint::When;

constexpr std::size_t most_spans = 8;
/// In the year 2255. A WallTime ends soon after.
constexpr std::uint64_t latest_second = 9'000'000'000;

std::uint64_t count_of(Time time) { return time.time_since_epoch().count(); }

Time time_of(std::uint64_t count) { return Time(std::chrono::seconds(std::min(count, latest_second))); }

std::string schedule_of(const config::Process& spec) { return format("{} {}", spec.schedule, spec.timezone); }

bool is_busy(const supervise::Status& status) {
  return status.run.is_under_way() || status.awaits_start() || status.pid;
}

}  // namespace

Timetable::Timetable(Scheduler& scheduler, supervise::Unit& unit, state::Checkpoint& checkpoint,
                     std::function<bool()> must_yield)
    : scheduler_(scheduler),
      unit_(unit),
      checkpoint_(checkpoint),
      must_yield_(std::move(must_yield)),
      ended_run_(unit.status().run.is_under_way() ? 0 : unit.status().run.number),
      on_saved_(checkpoint.settled.subscribe([this] {
        if (must_order_) look();
      })),
      timer_(scheduler, [this] { tick(); }) {
  if (const auto saved = json::decode<SavedSchedule>(checkpoint.recall(section))) {
    saved_ = *saved;
  } else {
    checkpoint.set_aside(section, unit.spec().name);
  }
  const bool may_catch_up = unit.latest_spec().catch_up && saved_.schedule == schedule_of(unit.latest_spec());
  saved_.is_queued = saved_.is_queued && may_catch_up;
  take_up_settings(may_catch_up);
}

void Timetable::take_up_settings(bool may_catch_up) {
  const config::Process& spec = unit_.latest_spec();
  schedule_ = calendar::parse_schedule(spec.schedule).value();
  zone_ = calendar::Zone::named(spec.timezone).value();
  saved_.schedule = schedule_of(spec);

  const Time start = waiting_since_ = now();
  for (const Span& span : saved_.passed) {
    if (may_catch_up && time_of(span.from) <= start) waiting_since_ = time_of(span.to);
  }
  if (waiting_since_ == start) mark_passed(start, start);
  next_ = next_after(waiting_since_);
  save(When::soon);
  look();
}

void Timetable::follow() {
  const supervise::Status& status = unit_.status();
  if (saved_.schedule != schedule_of(unit_.latest_spec())) take_up_settings(false);
  if (status.run.is_under_way() || ended_run_ == status.run.number) return;
  ended_run_ = status.run.number;
  if (status.has_succeeded()) saved_.last_success = count_of(now());
  save(When::soon);
  look();
}

void Timetable::tick() {
  timer_.after(1s);  // Stands if anything here throws.
  const supervise::Gate gate = unit_.gate();
  if (gate == supervise::Gate::frozen || gate == supervise::Gate::closed) {
    saved_.is_queued = std::exchange(must_order_, false) || saved_.is_queued;
    return save(When::soon);
  }

  const Time time = now();
  if (time < waiting_since_) {
    mark_passed(time, time);  // So that `catch_up` knows that Pillion was at work then.
    next_ = next_after(waiting_since_ = time);
    save(When::soon);
  }
  if (next_ && *next_ <= time) come_due(time);
  order_run();
  unit_.show_schedule(
      {{.next = next_ ? zone_->text_of(*next_) : "",
        .next_at = next_ ? count_of(*next_) : 0,
        .last_success = saved_.last_success == 0 ? "" : zone_->text_of(time_of(saved_.last_success)),
        .last_success_at = saved_.last_success,
        .skipped = skipped_}});
  if (must_order_ && !checkpoint_.is_saving()) return timer_.after(10ms);
  timer_.at(next_.transform([this](Time next) {
    return scheduler_.now() + (std::min(next, time_of(latest_second)) - scheduler_.wall_time());
  }));
}

/// One run stands for all the times that a step, a suspend or a restart has passed over.
void Timetable::come_due(Time now) {
  const Time due = *next_;
  mark_passed(waiting_since_, due);
  next_ = next_after(now);
  // Times that were jumped over have not run, and stay open in case the clock comes back.
  waiting_since_ = next_ == next_after(due) ? due : now;
  mark_passed(waiting_since_, now);

  const bool overlaps = is_busy(unit_.status()) || must_order_;
  if (overlaps && (saved_.is_queued || unit_.latest_spec().overlap == config::Overlap::skip)) {
    ++skipped_;
    const supervise::Status& status = unit_.status();
    unit_.warn(format("skipped the run of {}, because the last one is {}", zone_->text_of(due),
                      status.run.stage == supervise::Run::Stage::waiting ? status.detail : "not over"));
  } else {
    saved_.is_queued = true;
  }
  if (overlaps) save(When::soon);
}

void Timetable::order_run() {
  if (saved_.is_queued && !must_order_ && !is_busy(unit_.status())) {
    saved_.is_queued = false;
    must_order_ = true;
    save(When::now);
  }
  if (must_order_ && !checkpoint_.is_saving() && !must_yield_()) {
    must_order_ = false;
    unit_.order(supervise::Want::run, supervise::Origin::pillion);
  }
}

std::optional<Time> Timetable::next_after(Time time) const {
  std::optional<Time> next = zone_->next(schedule_, time);
  for (const Span& span : saved_.passed) {
    if (next >= time_of(span.from) && next <= time_of(span.to))
      next = zone_->next(schedule_, time_of(span.to));
  }
  return next;
}

void Timetable::mark_passed(Time from, Time to) {
  std::vector<Span>& spans = saved_.passed;
  spans.push_back({count_of(from), count_of(to)});
  std::ranges::sort(spans, {}, &Span::from);
  // Spans that touch become one, and so do the nearest two while there are too many.
  const auto gap_before = [&](std::size_t at) { return time_of(spans[at].from) - time_of(spans[at - 1].to); };
  while (spans.size() > 1) {
    const std::size_t at = std::ranges::min(std::views::iota(std::size_t{1}, spans.size()), {}, gap_before);
    if (gap_before(at) > 1s && spans.size() <= most_spans) return;
    spans[at - 1].to = std::max(spans[at - 1].to, spans[at].to);
    spans.erase(spans.begin() + static_cast<std::ptrdiff_t>(at));
  }
}

void Timetable::save(When when) { checkpoint_.save(section, json::encode(saved_), when); }

Time Timetable::now() const { return std::chrono::floor<std::chrono::seconds>(scheduler_.wall_time()); }

}  // namespace pillion::guards
