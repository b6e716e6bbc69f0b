#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/scheduler.hpp"
#include "core/batch_limit.hpp"
#include "core/set_aside.hpp"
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
    BatchSize staged{};             ///< Their entries together.
    std::size_t staged_output = 0;  ///< Those of them that are not Pillion's own.
    std::uint64_t accepted = 0;     ///< Entries that Core has taken.
  };

  /// How much of the last span is kept while it has no run.
  enum class WithoutRun { all, newest, nothing };

  Outbox(Shared& shared, supervise::Process& process, Spans spans, logs::LineNumber cursor);
  Outbox(const Outbox&) = delete;
  Outbox& operator=(const Outbox&) = delete;
  ~Outbox();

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
  /// The first entry failed alone. If that goes on, a mark takes its place if it was refused, and otherwise
  /// it is set aside. False if it has to stay, so that other outboxes should go first.
  bool failed_alone(BeatOutcome outcome);
  /// Beats with no line fail too.
  void forget_failure() { failures_alone_ = 0; }
  /// Makes a line that was set aside the first entry again, if it is time for that.
  bool retry_set_aside();
  /// Marks take the place of those lines. Not while something is offered.
  void give_up_set_aside();
  /// For when there will be no later chance: what does not fit in `room` entries gives way to gap lines and
  /// the newest lines. Not while something is offered. Call it until it is true, for those may have to be
  /// loaded.
  bool keep_only_last(std::size_t room);

  /// Core needs no line below it.
  logs::LineNumber cursor() const;
  /// Lets the store drop the lines below the cursor.
  void release();
  std::uint64_t releasable() const { return cursor() - released_; }

  /// The lines that Core can store, or soon could, and has not confirmed.
  std::uint64_t waiting() const;
  /// Those of them that have their run, and are not set aside.
  std::uint64_t sendable() const {
    return entries_.size() + spans_.count_with_run(next_, process_.lines().end());
  }
  std::uint64_t sent() const { return sent_; }
  std::uint64_t dropped() const { return dropped_; }
  bool captures_output() const { return captures(logs::Source::out) || captures(logs::Source::err); }

 private:
  struct Entry {
    enum class Kind : std::uint8_t { output, note, mark };
    logs::LineNumber line;  ///< For a mark, the first of the lines that it stands for.
    std::uint32_t size;
    Kind kind;
  };

  BatchSize staged() const { return {entries_.size(), text_.size()}; }
  bool captures(logs::Source source) const;
  void stage(BatchSize wanted);
  void stage_records(std::string_view records, const Spans::Place& place, BatchSize wanted);
  /// With `is_lost_tail`, they are the last lines that an earlier Pillion numbered in this span.
  void stage_gap(const Span& span, logs::LineNumber end, bool is_lost_tail);
  std::string mark(const Span& span, logs::LineNumber line, std::string_view text) const;
  void give_up_line(logs::LineNumber line, std::string_view why);
  void add_front(const Entry& entry, const std::string& text);
  void remove_front(BatchSize size);

  Shared& shared_;
  supervise::Process& process_;
  std::unique_ptr<logs::Reader> reader_;
  Spans spans_;
  Span last_inherited_;    ///< An earlier Pillion may have sent lines of this span, and of those before it.
  logs::LineNumber next_;  ///< The first line that has not been looked at.
  logs::LineNumber released_ = 0;
  WithoutRun without_run_ = WithoutRun::all;
  std::uint64_t store_limit_ = 0;

  std::optional<EntryFormat> format_;
  logs::Levels levels_;
  std::string text_;
  std::vector<Entry> entries_;
  BatchSize offered_;
  bool held_ = false;
  unsigned failures_alone_ = 0;
  std::vector<SetAside> set_aside_;  ///< In the order of their lines.
  std::optional<SetAside> retried_;  ///< It is the first entry.
  logs::LineNumber skip_until_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t dropped_ = 0;
};

}  // namespace pillion::core
