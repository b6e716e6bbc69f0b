#pragma once

#include <memory>

#include "core/health.hpp"
#include "core/saved.hpp"

namespace pillion::core {

/// Stands for one process before Core. It connects the process, a CommandState, a RunBinder and an Outbox,
/// saves what they know, and lets Core hear nothing that the checkpoint would not bear out after a crash.
class Agent : public std::enable_shared_from_this<Agent> {
 public:
  /// What an agent needs of its client. No hook calls back into an agent.
  struct Context {
    const config::Core& config;
    Outbox::Shared outboxes;
    std::function<void()> news{};        ///< There is something that Core should hear soon.
    std::function<void()> more_lines{};  ///< More entries may be waiting.
    std::function<void(const std::shared_ptr<Agent>&)> wants_run_id{};  ///< `may_ask` became true.
  };

  /// Takes up where the checkpoint left off.
  static std::shared_ptr<Agent> make(Context& context, supervise::Process& process);
  Agent(Context& context, supervise::Process& process, const Saved& saved);

  // A beat: `report`, then `hear` if the reply names the process, and `beat_ended`.
  /// The last beat waits for neither a runId nor the disk.
  Report report(bool last);
  void hear(const Command& command);
  void beat_ended(bool accepted);

  // Opening a run with the operator's credentials.
  bool needs_survey() const { return binder_.needs_previous_outcome(); }
  void surveyed(supervise::State state_in_core);
  bool may_ask() const { return binder_.request().may_ask() && !process_.checkpoint().is_saving(); }
  void ask() { binder_.request().ask(); }
  void asked(RequestOutcome outcome);

  const std::string& name() const { return name_; }
  Outbox& outbox() { return outbox_; }
  bool owes_lines() const { return binder_.request().expected() || outbox_.waiting() > 0; }
  bool owes_state() const { return confirmed_ != snapshot(); }
  /// The lines that wait would be sent by the next Pillion.
  bool keeps_lines() const { return process_.checkpoint().is_kept() && outbox_.run(); }
  /// Deletes what it has saved.
  void forget() { process_.checkpoint().save(Saved::section, ""); }

  ProcessHealth health() const;
  /// True once, when it is time to say that the lines stay local.
  bool take_local_notice(bool on_terminal);

 private:
  void update();
  void save();
  void save_progress();
  void publish();
  void lines_changed();
  void take_lines();
  Snapshot snapshot() const { return {binder_.state_to_report(), commands_.ack(), outbox_.run()}; }
  bool lines_stay_local() const;
  Instant now() const { return context_.outboxes.scheduler.now(); }

  Context& context_;
  supervise::Process& process_;
  std::string name_;
  Outbox outbox_;
  CommandState commands_;
  RunBinder binder_;
  Saved saved_;

  Snapshot published_;                 ///< What a beat would say now.
  std::optional<Snapshot> sent_;       ///< What the beat in flight says.
  std::optional<Snapshot> confirmed_;  ///< What Core is known to have.
  bool missed_a_beat_ = false;
  bool is_queued_for_run_id_ = false;
  bool told_local_ = false;
  Instant run_began_;

  Timer take_lines_;
  std::array<Subscription, 3> subscriptions_;
};

}  // namespace pillion::core
