#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/scheduler.hpp"
#include "core/batch_size.hpp"
#include "core/spans.hpp"
#include "supervise/process.hpp"

namespace pillion::core {

/// Turns the lines of one process into log entries, and keeps each entry until Core has confirmed it.
/// So what the store drops was never sent, and the count in a gap line is exact even if a reply is lost.
class Outbox {
 public:
  /// What all the outboxes of a client have in common.
  struct Shared {
    Scheduler& scheduler;
    bool capture_console = true;
    BatchSize staged{};  ///< Their entries together.
  };

  /// How much of the last span is kept while it has no run.
  enum class WithoutRun { all, newest, nothing };

  Outbox(Shared& shared, supervise::Process& process, Spans spans, logs::LineNumber cursor);
  Outbox(const Outbox&) = delete;
  Outbox& operator=(const Outbox&) = delete;
  ~Outbox() { shared_.staged -= staged(); }

  // Runs.

  const Spans& spans() const { return spans_; }
  std::optional<RunId> run() const { return spans_.last().run; }

  /// The lines from `first` on, less those that are entries already, have no run yet.
  void begin_span(logs::LineNumber first);

  /// Later lines go under this run, and so do those of the last span if it has none. A run is `used` if
  /// Core may hold lines of it: ours are then numbered above them.
  void assign(RunId run, bool used);

  void keep_without_run(WithoutRun policy) { without_run_ = policy; }

  // Entries.

  /// Makes entries of the lines at hand, up to a batch, while the client holds less than two.
  void fill();

  /// Until this is undone, `offer` gives nothing.
  void hold(bool held) { held_ = held; }

  /// Adds further entries to a beat: as many as fit in `share`, or else one of at most `spare` bytes.
  BatchSize offer(BatchSize share, std::size_t spare, std::string& body);
  bool offered() const { return offered_.entries > 0; }

  /// Core has what was offered.
  void confirm();
  /// What was offered is to be offered again.
  void take_back() { offered_ = {}; }
  /// Core refused the first entry alone. The second time, a mark takes its place.
  void refused();
  void forget_refusal() { refused_once_ = false; }

  /// Core needs no line below it.
  logs::LineNumber cursor() const { return entries_.empty() ? next_ : entries_.front().line; }
  /// Lets the store drop the lines below the cursor.
  void release();
  std::uint64_t releasable() const { return cursor() - released_; }

  /// The lines that Core can store, or soon could, and has not confirmed.
  std::uint64_t waiting() const;
  std::uint64_t sent() const { return sent_; }
  std::uint64_t dropped() const { return dropped_; }
  bool captures_output() const { return captures(logs::Source::out) || captures(logs::Source::err); }

 private:
  struct Entry {
    logs::LineNumber line;  ///< For a mark, the first of the lines that it stands for.
    std::uint32_t size;
    bool is_mark;
  };

  BatchSize staged() const { return {entries_.size(), text_.size()}; }
  bool captures(logs::Source source) const;
  void stage(BatchSize wanted);
  void stage_records(std::string_view records, const Spans::Place& place, BatchSize wanted);
  void stage_gap(const Span& span, logs::LineNumber end);
  std::string mark(const Span& span, logs::LineNumber line, std::string_view text) const;
  void remove_front(BatchSize load);

  Shared& shared_;
  supervise::Process& process_;
  std::unique_ptr<logs::Reader> reader_;
  Spans spans_;
  logs::LineNumber next_;  ///< The first line that has not been looked at.
  logs::LineNumber released_ = 0;
  WithoutRun without_run_ = WithoutRun::all;
  std::uint64_t store_limit_ = 0;

  std::optional<EntryFormat> format_;
  std::string text_;
  std::vector<Entry> entries_;
  BatchSize offered_;
  bool held_ = false;
  bool refused_once_ = false;
  std::uint64_t sent_ = 0;
  std::uint64_t dropped_ = 0;
};

}  // namespace pillion::core
