#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "base/result.hpp"
#include "config/config.hpp"
#include "supervise/process.hpp"

/// What a shim and its sidecar say to each other. None of it can carry a command line or a secret.
namespace pillion::link {

/// Raise it whenever a frame or a message changes. `Hello::version` and `Refusal` must never change.
inline constexpr std::uint64_t protocol_version = 2;

/// The sidecar sees one process where a restarted container gives it several shims in a row, each counting
/// from zero. These are added to a shim's numbers. The shim keeps them for the next sidecar.
struct Offsets {
  std::uint64_t line = 0;
  std::uint64_t run = 0;
  std::uint64_t child = 0;
};

// From the shim.

struct Hello {
  std::uint64_t version = protocol_version;
  std::string shim_id{};
  config::Process spec{};  ///< Only what Core and Pinboard need of it.
  Offsets offsets{};
  std::string memo{};
  logs::LineNumber first_line = 0;  ///< The oldest that Core may still lack.
};

/// Follows every line that was written before it. The first one ends the shim's introduction.
struct Update {
  supervise::Status status{};
  std::uint64_t stops_heard = 0;  ///< On this connection.
};

/// The answer to a Start, or to a Keep that asked for one. They come in the order of the questions.
struct Done {
  std::string error{};
};

/// The shim has begun to shut down.
struct Leaving {};

/// The shim has said everything, and waits for a Farewell.
struct Goodbye {};

using ShimMessage = std::variant<Hello, Update, Done, Leaving, Goodbye>;

// From the sidecar.

struct Refusal {
  std::string reason{};
};

struct Welcome {
  Offsets offsets{};
  logs::LineNumber send_from = 0;
  Duration drain_timeout{};
  bool ships_lines = false;  ///< Without Core, a line that was sent need not be kept.
};

struct Start {
  supervise::Origin origin{};
};

struct Stop {
  supervise::Origin origin{};
};

struct Restart {
  std::string reason{};
};

struct Signal {
  int number = 0;
};

struct Drained {};

struct Note {
  logs::Source source{};
  std::string text{};
};

/// Lines are released only along with a memo that knows of it, or the next sidecar would count them as lost.
struct Keep {
  std::string memo{};
  logs::LineNumber release_upto = 0;
  bool confirm = false;
};

struct KeepNewest {
  std::uint64_t bytes = 0;
};

struct Farewell {};

using SidecarMessage =
    std::variant<Refusal, Welcome, Start, Stop, Restart, Signal, Drained, Note, Keep, KeepNewest, Farewell>;

std::string encode(ShimMessage message);
std::string encode(SidecarMessage message);

/// A Hello of another version gives only its version.
Result<ShimMessage> decode_from_shim(std::string_view text);
Result<SidecarMessage> decode_from_sidecar(std::string_view text);

}  // namespace pillion::link
