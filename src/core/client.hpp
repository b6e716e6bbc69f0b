#pragma once

#include <functional>
#include <map>
#include <memory>

#include "core/beats.hpp"
#include "core/run_opener.hpp"

namespace pillion::core {

/// Pillion as a worker of Synapsys Core: it reports processes, ships their lines and writes Core's commands
/// as their intents. This class decides when a beat goes, and when those who wait for the beats may go on.
/// Call from the loop's thread. Each `done` is called once, later, and must not destroy the client.
class Client {
 public:
  struct Options {
    config::Core config{};
    /// Makes a transport to Core's URL. The beats, the probe and the operator's calls each have their own.
    std::function<std::unique_ptr<http::Transport>()> connect{};
    /// Hears each token and password, so that it can be hidden in logs.
    std::function<void(const std::string&)> learn_secret{};
    bool on_terminal = false;  ///< Somebody is watching: say at once when lines stay local.
  };

  Client(Scheduler& scheduler, Options options);

  /// Asks for `GET /api/health`. It logs nothing and does not affect the beats.
  void probe(std::function<void(const Result<>&)> done);

  /// Reports this process from now on, or calls off its removal. It must outlive the client or its removal.
  /// Add it before its first run, unless it has outlived an earlier client.
  void add(supervise::Process& process);

  /// For a process that is over for good: lets go of it once Core has its last state and lines, however long
  /// that takes. `done` may destroy the process.
  void remove(const supervise::Process& process, std::function<void()> done);

  /// The first beat goes on the loop's next turn, or when there is a process to report.
  void begin();

  /// Null unless it has the process.
  Agent* agent_of(std::string_view process) const { return roster_.find(process); }

  // The steps of a shutdown, in their order.
  /// No beat is sent until the next step. A `linger` that is under way never calls back.
  void stop_beating();
  /// Beats go on, back to back, while Core is owed more than the last beat can carry, or with `to_the_end`
  /// anything. It ends when Core is down, or has made no progress for a request timeout, and that time is
  /// then lost to a further `linger` and to the last beat too.
  void linger(bool to_the_end, std::function<void()> done);
  /// Sends the final states and what lines fit, within the lesser of `budget` and the request timeout, and
  /// warns of lines left over. Where it `is_last_chance`, those are the newest lines, after a gap line.
  /// Flush the journal and the checkpoints after `done`.
  void last_beat(Duration budget, std::function<void()> done);

  /// Whether lines of this process that are not delivered before the exit should be given up.
  std::function<bool(supervise::Process&)> is_last_chance = [](supervise::Process& process) {
    return !process.checkpoint().is_kept();
  };

  Duration request_timeout() const { return options_.config.request_timeout; }
  const Health& health() const { return beats_.health(); }
  ProcessHealth health_of(const supervise::Process& process) const;

 private:
  void hurry();
  void reconsider();
  void plan();
  void beat();
  void beat_settled(Beats::Settled settled);
  void review();

  Scheduler& scheduler_;
  Options options_;
  Agent::Context context_;
  Roster roster_;
  Beats beats_;
  std::optional<RunOpener> opener_;
  std::unique_ptr<http::Transport> prober_;

  Timer beat_due_;
  bool is_beating_ = false;
  enum class Survey { none_yet, holds_up_beats, under_way, over };
  Survey survey_ = Survey::none_yet;
  bool has_news_ = false;

  Timer review_due_;
  std::map<std::string, std::function<void()>> removals_;
  struct Linger {
    std::function<void()> done;
    bool to_the_end;
    unsigned failures = 0;  ///< In a row.
  };
  std::optional<Linger> linger_;
  std::optional<Instant> give_up_at_;
  Duration time_lost_{};  ///< To timeouts since the first `linger`. Progress does not make up for it.
};

}  // namespace pillion::core
