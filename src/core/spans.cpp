#include "core/spans.hpp"

#include <algorithm>
#include <limits>

namespace pillion::core {

Spans::Place Spans::find(logs::LineNumber line) const {
  const auto next = std::ranges::upper_bound(spans_, line, {}, &Span::first);
  return {next == spans_.begin() ? Span{} : *std::prev(next),
          next == spans_.end() ? std::numeric_limits<logs::LineNumber>::max() : next->first};
}

void Spans::add(const Span& span) {
  // Only a Pillion that is killed this often within one outage gets here; its oldest lines stay local.
  constexpr std::size_t limit = 1000;

  above_ended_ = above(span.first);
  const bool repeats_no_run = spans_.size() > 1 && !last().run && !spans_[spans_.size() - 2].run;
  if (last().first == span.first || repeats_no_run) spans_.pop_back();
  if (spans_.size() >= limit) spans_.erase(spans_.begin());
  spans_.push_back(span);
}

Sequence Spans::above(logs::LineNumber end) const {
  return last().run ? std::max(above_ended_, last().sequence_of(end)) : above_ended_;
}

std::uint64_t Spans::count_with_run(logs::LineNumber from, logs::LineNumber end) const {
  std::uint64_t count = 0;
  while (from < end) {
    const Place place = find(from);
    if (place.span.run) count += std::min(place.end, end) - from;
    from = place.end;
  }
  return count;
}

void Spans::forget_before(logs::LineNumber line) {
  const auto next = std::ranges::upper_bound(spans_, line, {}, &Span::first);
  if (next != spans_.begin()) spans_.erase(spans_.begin(), std::prev(next));
}

}  // namespace pillion::core
