#pragma once

#include <map>

#include "base/names.hpp"
#include "base/time.hpp"
#include "sandbox/model/log_store.hpp"
#include "sandbox/model/message.hpp"

namespace pillion::json {
class Writer;
}

namespace pillion::sandbox {

enum class State { idle, running, stopping, failed };

/// Core's word for the state, and the reverse.
constexpr auto names_of(State) { return names("idle", "running", "stopping", "failed"); }
inline std::string_view word_for(State state) { return name_of(state); }
std::optional<State> state_named(std::string_view word);

/// A heartbeat's body.
struct Beat {
  struct Process {
    std::string name{};
    std::string type = "endless";
    State state = State::idle;
    std::int64_t ack_token = 0;
  };
  struct Log {
    std::string process_name{};
    std::int64_t run_id = 0;
    LogLine line{};
  };

  std::string worker_name{};
  std::string host{};
  std::int64_t interval_seconds = 5;
  std::vector<Process> processes{};
  std::vector<Log> logs{};
};

/// The beat, less the processes that Core cannot read, or the answer with which Core refuses it.
std::expected<Beat, Response> parse_beat(std::string_view body);

struct Execution {
  std::int64_t id = 0;
  std::optional<std::int64_t> run_id{};  ///< None for the hidden execution of a new process.
  State state = State::idle;
  State desired = State::idle;
  bool active = false;
  LogStore logs{};
};

struct CoreProcess {
  std::int64_t id = 0;
  std::string worker_name{};
  std::string name{};
  std::string type{};
  std::int64_t desired_token = 0;
  std::int64_t ack_token = 0;
  std::optional<std::int64_t> run_id{};  ///< The one that replies name.
  std::vector<Execution> executions{};   ///< Oldest first, and never empty.
  WallTime last_report{};                ///< Of the last beat that named it.

  const Execution& latest() const { return executions.back(); }
};

struct CoreWorker {
  std::string host{};
  std::int64_t interval_seconds = 0;
  WallTime last_beat{};
  std::map<std::string, CoreProcess, std::less<>> processes{};

  bool active(WallTime now) const {
    return to_seconds(now - last_beat) <= static_cast<double>(interval_seconds);
  }
};

/// The members of a process as the operator API lists it, into an object that is open.
void write_process_fields(json::Writer& out, const CoreProcess& process);

/// The answer to a request for an execution's lines.
Response logs_response(const Execution& execution, std::int64_t after, std::int64_t limit);

/// A model of Synapsys Core. It does no I/O and reads no clock; a copy is an independent server.
class CoreModel {
 public:
  struct Options {
    std::string token = "sandbox-core-token";
    std::string operator_user = "operator";
    std::string operator_password = "sandbox-password";
    bool operator_auth = true;  ///< Without it, the operator API is open. Beats still need the token.
  };

  struct Login {
    std::string csrf;
    WallTime expires;
  };

  /// Copy it for a backup, assign to it for a restore, and assign `{}` for a reset.
  struct Database {
    std::map<std::string, CoreWorker, std::less<>> workers{};
    std::map<std::string, Login, std::less<>> logins{};  ///< By session cookie.
    std::int64_t last_process_id = 0;
    std::int64_t last_execution_id = 0;
  };

  /// What became of the log entries received. The real Core keeps no such count.
  struct LogCounts {
    std::int64_t stored = 0;
    std::int64_t repeated = 0;
    std::int64_t conflicting = 0;
    std::int64_t skipped = 0;
  };

  /// `seed` decides the session cookies.
  explicit CoreModel(std::uint64_t seed = 0) : tokens_(seed) {}

  /// Any HTTP call: health, a heartbeat, the operator API, or the console's HTML.
  Response handle(const Request& request, WallTime now);

  /// For a call that takes Core's one write lock, the number of log entries that it holds the lock for.
  /// Those calls are the beats and commands that get as far as the database. The caller keeps the time.
  std::optional<std::int64_t> lines_under_lock(const Request& request, WallTime now) const;

  /// Applies a beat. The reply to it is each of the worker's processes.
  const CoreWorker& beat(const Beat& beat, WallTime now);

  /// An operator's start, which gives the new run id, and stop. Both fail for a process that no beat has
  /// named.
  std::optional<std::int64_t> start(std::string_view worker, std::string_view process, WallTime now);
  bool stop(std::string_view worker, std::string_view process);

  // Null if there is none. A pointer lasts until the next change.
  const CoreProcess* find(std::string_view worker, std::string_view process) const;
  const CoreProcess* process_with_id(std::int64_t id) const;
  const Execution* execution_with_id(std::int64_t id) const;
  const Execution* execution_of_run(std::int64_t run_id) const;

  Options options;
  Database database;
  LogCounts log_counts;

 private:
  Response handle_beat(const Request& request, WallTime now);
  Response handle_login(const Request& request, WallTime now);
  /// The refusal, if the caller may not make this call.
  std::optional<Response> check_operator(const Request& request, WallTime now) const;
  Response handle_operator(const Request& request, WallTime now);
  Response handle_state(const Request& request) const;
  Response handle_command(const Request& request, std::string_view process_id, WallTime now);

  CoreProcess* edit(std::string_view worker, std::string_view process);
  void store(CoreWorker& worker, const Beat::Log& log);

  TokenSource tokens_;
  std::int64_t last_run_id_ = 0;  ///< Outlasts a reset, as the clock behind the real ids does.
};

}  // namespace pillion::sandbox
