#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "config/config.hpp"
#include "http/transport.hpp"
#include "logs/level.hpp"
#include "logs/lines.hpp"
#include "supervise/process.hpp"

/// What a worker and Core say to each other.
namespace pillion::core {

/// Names one execution. Only Core makes one.
enum class RunId : std::int64_t {};

/// Numbers the commands for one process.
enum class Token : std::int64_t {};

/// A line's place in its execution, from 1.
using Sequence = std::uint64_t;

/// What a beat says of one process.
struct Snapshot {
  supervise::State state = supervise::State::idle;
  Token ack{};
  std::optional<RunId> run{};

  bool operator==(const Snapshot&) const = default;
};

struct Report {
  const config::Process* process;
  Snapshot snapshot;
};

enum class Desired { idle, running, stopping, unknown };

/// What a reply says of one process.
struct Command {
  std::string process{};
  Desired desired = Desired::idle;
  Token token{};
  std::optional<RunId> run{};
};

/// A beat's body up to its first log entry. Entries follow, and then `end_beat`.
std::string begin_beat(const config::Core& worker, std::span<const Report> reports);
void end_beat(std::string& body);

/// Writes the log entries of one run, each followed by a comma.
class EntryFormat {
 public:
  EntryFormat(std::string_view process, RunId run);

  RunId run() const { return run_; }
  void append(std::string& text, Sequence sequence, const logs::Record& record, logs::Level level) const;

 private:
  RunId run_;
  std::string opening_;
};

/// Nothing but Unicode white space: Core would skip it.
bool is_blank(std::string_view message);

http::Request beat_request(const config::Core& worker, std::string_view token, std::string body);

/// The commands in a beat's reply, less any that cannot be read. Fails unless it is a 2xx with `processes`.
Result<std::vector<Command>> read_reply(const http::Outcome& outcome);

http::Request health_request(const config::Core& worker);
Result<> read_health(const http::Outcome& outcome);

/// The body of a 2xx, or else what went wrong. Never quotes a 401, which may echo the credential.
Result<std::string_view> body_of(const http::Outcome& outcome);

}  // namespace pillion::core
