#pragma once

#include <deque>

#include "logs/lines.hpp"
#include "sandbox/model/core.hpp"
#include "simulation/core/verdict.hpp"

namespace pillion::test {

/// The runs of one job that really happened, to be compared with Core's executions.
class History {
 public:
  struct Run {
    std::size_t index;
    Instant began;
    bool overlaps;                          ///< Another Pillion had the state directory.
    std::vector<logs::LineNumber> lines{};  ///< Their numbers in its Pillion's store.
    std::size_t lines_lost = 0;             ///< The last ones, which a kill kept from the journal.
    std::optional<Instant> ended{};         ///< By itself or on a signal, while its Pillion lived.
    bool may_be_idle = false;
    bool may_be_failed = true;
    bool is_saved = false;
    bool is_outcome_saved = false;
    Instant pillion_ended = Instant::max();

    /// Gives the text of a new line.
    std::string print(logs::LineNumber number);
    /// Its Pillion has nothing on its way to the disk.
    void saved(Instant now);
    void pillion_killed(logs::LineNumber journal_end);
    std::size_t lines_owed() const { return lines.size() - lines_lost; }
  };

  Run& begin(Instant now, bool overlaps) { return runs_.emplace_back(runs_.size(), now, overlaps); }
  /// An execution may be left that no child ran for.
  void excuse_empty_execution() { ++excused_; }
  /// A last beat may have had to put a gap line in place of a backlog.
  void allow_gaps() { allows_gaps_ = true; }

  /// Gives the first promise that the executions do not keep, as yet.
  std::string audit(const sandbox::CoreProcess& process) const;

 private:
  struct Record {
    const sandbox::Execution* execution;
    std::optional<std::size_t> run{};
    std::vector<std::size_t> lines{};
    std::size_t gap = 0;
    bool is_mixed = false;
  };

  static Record read(const sandbox::Execution& execution);
  std::string audit_record(const Record& record) const;
  std::string audit_order(const std::vector<std::size_t>& recorded) const;
  std::string audit_rest(const std::vector<std::size_t>& recorded, std::vector<Record> rest) const;
  static bool has_outcome(const Record& record, const Run& run);

  std::deque<Run> runs_;
  std::size_t excused_ = 0;
  bool allows_gaps_ = false;
};

}  // namespace pillion::test
