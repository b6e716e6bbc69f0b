#pragma once

#include <optional>
#include <vector>

#include "core/wire.hpp"
#include "logs/lines.hpp"

namespace pillion::core {

/// The lines from `first` up to the next span. Their sequences are arithmetic, so a line that is sent
/// again, even by another Pillion, is the same entry to Core.
struct Span {
  logs::LineNumber first = 0;
  std::optional<RunId> run{};  ///< Without one, Core cannot store them.
  Sequence sequence = 1;       ///< Of `first`.

  Sequence sequence_of(logs::LineNumber line) const { return sequence + (line - first); }
  bool operator==(const Span&) const = default;
};

/// Which run each line of a process belongs to. There is always a last span, and it has no end.
class Spans {
 public:
  /// When a run is taken up again, this many sequences are left out: for lines that were sent but never
  /// reached the journal, should the clock have been set back.
  static constexpr Sequence margin = 1'000'000;

  /// `spans` is in order, and not empty.
  explicit Spans(std::vector<Span> spans) : spans_(std::move(spans)) {}

  struct Place {
    Span span;
    logs::LineNumber end;
  };
  /// The span that holds this line. A line before the first span has no run.
  Place find(logs::LineNumber line) const;

  const Span& last() const { return spans_.back(); }
  const std::vector<Span>& all() const { return spans_; }

  /// Ends the last span where this one begins, which is not before it. An empty one vanishes.
  void add(const Span& span);

  /// A sequence above all that a line before `end` has had, under any run.
  Sequence above(logs::LineNumber end) const;

  /// How many of the lines in [from, end) have a run.
  std::uint64_t count_with_run(logs::LineNumber from, logs::LineNumber end) const;

  void forget_before(logs::LineNumber line);

 private:
  std::vector<Span> spans_;
  Sequence above_ended_ = 1;
};

}  // namespace pillion::core
