#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/result.hpp"
#include "base/scheduler.hpp"
#include "config/config.hpp"
#include "core/health.hpp"
#include "core/memo.hpp"
#include "http/transport.hpp"
#include "supervise/process.hpp"

namespace pillion::core {

/// Pillion as a worker of Synapsys Core: it reports processes, ships their lines and obeys commands.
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

  enum class Role {
    service,
    cron_job,  ///< The progressive command of `run`, started `now`: it starts whatever the memo says.
  };

  virtual ~Client() = default;

  /// Asks for `GET /api/health`. It logs nothing and does not affect the beats.
  virtual void probe(std::function<void(const Result<>&)> done) = 0;

  /// Reports this process from now on. It and its `keeper`, which may be null, must outlive the client or
  /// their removal, and no other process may have its name. True if the caller is to start it, with
  /// `Origin::pillion`, before the loop's next turn. A process whose `Status::run` is not 0 has outlived an
  /// earlier client: it is taken up where the memo left off, and is never to be started.
  [[nodiscard]] virtual bool add(supervise::Process& process, MemoKeeper* keeper,
                                 Role role = Role::service) = 0;

  /// Starts the process no more, and lets go of it once it is over and Core has its last state and lines,
  /// or 10 s after it is over, or when Core fails to answer. `done` may destroy the process.
  virtual void remove(supervise::Process& process, std::function<void()> done) = 0;

  /// The first beat goes on the loop's next turn, or when there is a process to report.
  virtual void begin() = 0;

  // The steps of a shutdown, in their order.

  /// No start is carried out or acked from now on.
  virtual void refuse_starts() = 0;

  /// Only for a command of `run` that ended by itself: beats go on, for 10 s at most, while Core answers
  /// and lines that it can store remain.
  virtual void linger(std::function<void()> done) = 0;

  /// No further beat is sent but the last. A `linger` that is under way never calls back.
  virtual void end_loop() = 0;

  /// Sends the final states and what lines fit, within the lesser of `budget` and the request timeout, and
  /// warns of lines left over. Flush the journal and the memos after `done`.
  virtual void last_beat(Duration budget, std::function<void()> done) = 0;

  /// The last command that this process got was a stop from Core, now or before a restart of Pillion.
  virtual bool stopped_from_core(const supervise::Process& process) const = 0;

  virtual const Health& health() const = 0;
  virtual ProcessHealth health_of(const supervise::Process& process) const = 0;
};

std::unique_ptr<Client> make_client(Scheduler& scheduler, Client::Options options);

}  // namespace pillion::core
