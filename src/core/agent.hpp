#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/health.hpp"
#include "core/ledger.hpp"
#include "core/naming.hpp"
#include "core/outbox.hpp"
#include "core/wire.hpp"

namespace pillion::core {

/// Stands for one process before Core: says what state it is in, carries out its commands, acks them, and
/// decides which run its lines belong to. Core hears nothing that the memo would not bear out after a crash.
class Agent : public std::enable_shared_from_this<Agent> {
 public:
  /// What an agent needs of its client. No hook calls back into an agent.
  struct Context {
    const config::Core& config;
    Outbox::Shared outboxes;
    std::function<void()> news{};        ///< There is something that Core should hear soon.
    std::function<void()> more_lines{};  ///< More entries may be waiting.
    std::function<void(const std::shared_ptr<Agent>&)> wants_name{};  ///< `may_ask` became true.
  };

  Agent(Context& context, supervise::Process& process, MemoKeeper* keeper);

  /// Takes up where the memo left off. True if the process is to be started.
  bool join(bool always_start);

  void refuse_starts() { refuses_starts_ = true; }

  // A beat: `report`, then `hear` if the reply names the process, and `beat_ended`.

  /// The last beat waits for neither a name nor the disk.
  Report report(bool last);
  void hear(const Command& command);
  void beat_ended(bool accepted);

  // Opening a run with the operator's credentials.

  /// The first beat is about to overwrite how the previous execution ended, and only Core knows that.
  bool needs_survey() const { return naming_.withholds() && !heard_ && !rest_known_; }
  void surveyed(supervise::State state_in_core);
  bool may_ask() const { return naming_.may_ask() && !ledger_.writing(); }
  void ask() { naming_.ask(); }
  void asked(Asked outcome);

  const std::string& name() const { return process_.spec().name; }
  Outbox& outbox() { return outbox_; }
  bool stopped_from_core() const { return facts_.stopped; }
  bool is_over() const { return supervise::is_over(process_.status().state) && !starting(); }
  bool owes_lines() const { return naming_.expected() || outbox_.waiting() > 0; }
  bool owes_state() const { return reported_ != snapshot(); }
  /// The lines that wait would be sent by the next Pillion.
  bool keeps_lines() const { return ledger_.has_keeper() && outbox_.run(); }
  ProcessHealth health() const;

  /// True once, when it is time to say that the lines stay local.
  bool take_local_notice(bool on_terminal);

 private:
  /// A start from Core that is not acked yet.
  struct Start {
    enum class Stage { recording, spawning, failed };

    Token token;
    std::optional<RunId> run;
    Stage stage;
    std::uint64_t run_before;
    std::uint64_t child_before;
    Instant retry_at;
    bool is_retry = false;
  };

  /// A start from Core that waits for a stop to end. A later stop from the CLI overrules it.
  struct Deferred {
    Token token;
    std::uint64_t cli_stops;
  };

  // agent.cpp: the process and its memo.
  bool join_afresh(bool always_start);
  void join_midway();
  void update();
  void begin_run();
  void record();
  void publish();
  void lines_changed();
  void take_lines();
  void save_progress();
  void memo_settled(const Result<>& kept);
  void seek_name(bool withhold);
  Snapshot snapshot() const;
  supervise::State state() const;
  bool live() const;
  bool lines_stay_local() const;
  bool endless() const { return process_.spec().type == config::ProcessType::endless; }
  Instant now() const { return context_.outboxes.scheduler.now(); }

  // agent_commands.cpp: what Core says.
  void lose_history(const Command& command);
  void follow_naming(const Command& command, bool first);
  void obey(const Command& command, bool first);
  void obey_stop(const Command& command, bool first);
  void obey_start(const Command& command);
  void take_run(RunId run);
  bool has_begun(std::optional<RunId> run) const;
  void prepare_start(const Command& command);
  void spawn(const Result<>& kept);
  void fail_start();
  void finish_start();
  bool start_took_place() const;
  bool starting() const { return start_ && start_->stage != Start::Stage::failed; }

  Context& context_;
  supervise::Process& process_;
  Ledger ledger_;
  std::optional<Memo> recalled_;  ///< Only while it is constructed.
  Facts facts_;
  Outbox outbox_;
  Naming naming_;
  std::optional<Start> start_;
  std::optional<Deferred> deferred_;

  Token ack_{};
  Snapshot shown_;                    ///< What a beat would say now.
  std::optional<Snapshot> sent_;      ///< What the beat in flight says.
  std::optional<Snapshot> reported_;  ///< What Core is known to have.
  bool heard_ = false;                ///< A reply has named this process.
  bool missed_a_beat_ = false;
  bool took_over_ = false;          ///< Core knew the present run from an earlier client.
  std::optional<RunId> inherited_;  ///< Core may hold lines of it that we no longer know of.
  Token latest_token_{};

  supervise::State rest_ = supervise::State::idle;  ///< How the last run that Core knows of ended.
  bool rest_known_ = false;
  bool failed_ = false;     ///< It counts as failed until its next run, whatever its status says.
  bool commanded_ = false;  ///< A start from Core began or named the latest run.
  bool resuming_ = false;   ///< The caller of `join` is about to carry on the memo's run.
  bool retrying_ = false;   ///< Its spawn failed, and it will try again by itself.
  bool refuses_starts_ = false;
  bool queued_for_name_ = false;
  bool told_local_ = false;
  Instant run_began_{};

  Timer take_lines_;
  Subscription on_status_;
  Subscription on_lines_;
};

}  // namespace pillion::core
