#pragma once

#include <variant>
#include <vector>

#include "core/wire.hpp"

namespace pillion::core {

/// Decides what each of Core's commands does to one process, and when it is acked. It does no I/O: the
/// caller carries out the Order that `hear` gives, and calls `follow` after each change of the process.
///
/// Core repeats its latest command until that is acked, so one that cannot be handled yet is just left.
class CommandState {
 public:
  /// A start from Core that has been written as the intent with this serial.
  struct Start {
    Token token{};
    std::optional<RunId> run{};
    std::uint64_t serial = 0;
    bool operator==(const Start&) const = default;
  };
  /// What must survive a restart.
  struct Saved {
    std::optional<Token> ack{};  ///< None until Core has answered.
    std::optional<Start> start{};
    std::vector<RunId> begun{};  ///< The latest runs that must not be begun again, oldest first.
    bool operator==(const Saved&) const = default;
  };
  /// The process, as a reply finds it.
  struct Subject {
    const supervise::Status& status;
    bool is_job;
    bool may_start;
  };
  enum class Order { none, start, stop };

  /// `status` has no run unless the process has outlived an earlier client, as at a shim.
  CommandState(Saved saved, const supervise::Status& status, bool is_job);

  Order hear(const Command& command, const Subject& process, Instant now, Duration retry_delay);

  /// Gives the runId of a start that has now taken place.
  std::optional<RunId> follow(const supervise::Status& status);

  /// Core was reset or restored. It would take our higher ack for that of every start to come.
  bool shows_lost_history(const Command& command) const;

  /// Before the first reply: Core has had no command, but perhaps one that still waits, since the saved ack.
  bool is_up_to_date(Token latest, bool is_waiting) const;

  void mark_begun(RunId run);
  bool has_begun(std::optional<RunId> run) const;

  Token ack() const { return ack_; }
  bool has_heard() const { return has_heard_; }
  /// The process has yet to answer a start. No command is heard meanwhile.
  bool is_starting() const { return std::holds_alternative<Starting>(state_); }
  /// A start is not acked yet, so whatever run begins now is that one.
  bool has_start() const { return is_starting() || std::holds_alternative<Failed>(state_); }
  Saved saved() const;

 private:
  struct Settled {};
  /// A start waits for the present run to end. A stop from the CLI, which raises the serial, overrules it.
  struct Deferred {
    Token token;
    std::optional<RunId> run;
    std::uint64_t serial;
  };
  struct Starting {
    Start start;
    Instant retry_at;
  };
  /// Its spawn failed, or it was dropped. It is tried again, unless the CLI overtakes it.
  struct Failed {
    Start start;
    Instant retry_at;
  };

  Order hear_start(const Command& command, const Subject& process, Instant now, Duration retry_delay);
  std::optional<RunId> finish(Start start);

  std::variant<Settled, Deferred, Starting, Failed> state_;
  Token ack_{};
  std::optional<Token> recalled_ack_;
  std::vector<RunId> begun_;
  bool has_heard_ = false;
  bool core_knows_run_ = false;  ///< An earlier client reported the present run.
};

}  // namespace pillion::core
