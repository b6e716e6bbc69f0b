#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "support/core/rig.hpp"

namespace pillion::test {

/// Watches a rig from outside the client, and notes the first promise that is broken.
class Referee {
 public:
  explicit Referee(CoreRig& rig) : rig_(rig) {}

  // What happens.
  void wrote(const Slot& slot, std::uint64_t line_id);
  void launched(const Slot& slot);
  void status_changed(const Slot& slot);
  void commanded(const Slot& slot);
  void sending(const http::Request& request);
  void arriving(const http::Request& request);
  void handled(const http::Request& request);
  void pillion_ended(bool with_children);
  void core_lost_history() { history_lost_ = true; }
  void memos_failed() { memos_failed_ = true; }

  // Once the faults have ended.
  bool agrees_with_core(const Slot& slot) const;
  void check_lines(const Slot& slot);

  void require(bool condition, std::string_view promise, const Slot* slot = nullptr);
  const std::string& broken() const { return broken_; }

 private:
  struct Written {
    std::uint64_t id;
    logs::LineNumber number;
    std::uint64_t status_run;
    std::optional<std::int64_t> run;
    Instant named_at{};  ///< If it got its run only later.
  };

  struct Watched {
    std::vector<Written> lines;  ///< Those that Core is owed, if they have a run.
    std::size_t earlier_lives = 0;
    std::map<std::pair<std::int64_t, std::int64_t>, std::string> sent;  ///< By runId and sequence.
    std::set<std::int64_t> executed;
    std::optional<std::int64_t> child_run;
    std::int64_t token = 0;
    // Since Core's latest command.
    bool has_run = false;
    bool has_rested = false;
    bool interrupted = false;
    /// A run of its own may still be waiting for a start to name it.
    bool self_started = false;
  };

  Watched& watched(const Slot& slot) { return watched_[slot.spec.name]; }
  std::optional<std::int64_t> run_of(const Slot& slot);
  void check_ack(const Slot& slot, const sandbox::Beat::Process& report);
  void check_execution(const Slot& slot, const sandbox::Execution& execution,
                       std::set<std::uint64_t>& stored);

  CoreRig& rig_;
  std::map<std::string, Watched> watched_;
  std::set<std::int64_t> opened_by_pillion_;
  sandbox::Beat in_flight_;
  bool history_lost_ = false;
  bool memos_failed_ = false;
  bool restarted_ = false;
  std::string broken_;
};

}  // namespace pillion::test
