#pragma once

#include <memory>

#include "core/health.hpp"
#include "core/operator_wire.hpp"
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
  /// Nothing if the process is to be left out. The last beat waits for the disk only with an owed run.
  std::optional<Report> report(bool last);
  bool is_sending_news() const { return sent_ && sent_ != confirmed_; }
  bool is_sending_new_ack() const { return sent_ && sent_->ack > confirmed_.value_or(Snapshot{}).ack; }
  bool has_unsaved_ack() const {
    return commands_.ack() > published_.value_or(Snapshot{}).ack && process_.checkpoint().is_saving();
  }
  void hear(const Command& command);
  void beat_ended(bool accepted);

  // Opening a run with the operator's credentials.
  bool needs_survey() const { return !binder_.state_to_report(); }
  void surveyed(const Listed& in_core);
  bool may_ask() const { return binder_.request().may_ask() && !process_.checkpoint().is_saving(); }
  void ask() { binder_.request().ask(); }
  void asked(RequestOutcome outcome);

  // See RunBinder.
  void begin_import();
  void end_import(std::string run, bool failed);
  const std::string& last_imported() const { return binder_.saved().imported; }

  const std::string& name() const { return name_; }
  supervise::Process& process() { return process_; }
  Outbox& outbox() { return outbox_; }
  bool expects_run_id() const { return binder_.request().expected(); }
  bool owes_anything() const;
  /// A process that is removed cannot be started, so a start can only serve an owed run.
  void set_removed(bool is_removed) { is_removed_ = is_removed; }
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
  std::optional<Snapshot> snapshot() const;
  void start_after_owed_run();
  bool lines_stay_local() const;
  Instant now() const { return context_.outboxes.scheduler.now(); }

  Context& context_;
  supervise::Process& process_;
  std::string name_;
  Outbox outbox_;
  CommandState commands_;
  RunBinder binder_;
  Saved saved_;

  std::optional<Snapshot> published_;  ///< What a beat would say now.
  std::optional<Snapshot> sent_;       ///< What the beat in flight says.
  std::optional<Snapshot> confirmed_;  ///< What Core is known to have.
  bool is_in_beat_ = false;            ///< It was asked for its report, even if it gave none.
  bool was_named_ = false;             ///< By the reply to that beat.
  bool missed_a_beat_ = false;
  bool is_binding_unsaved_ = false;  ///< Of an owed run to its runId.
  bool is_removed_ = false;
  bool is_queued_for_run_id_ = false;
  bool told_local_ = false;
  Instant run_began_;

  Timer take_lines_;
  std::array<Subscription, 3> subscriptions_;
};

}  // namespace pillion::core
