#pragma once

#include <optional>
#include <string>
#include <variant>

#include "instances/host.hpp"
#include "state/checkpoint.hpp"
#include "supervise/status.hpp"

/// What a shim and its sidecar say to each other. None of it can carry a command line or a secret.
namespace pillion::link {

/// Raise it whenever a frame or a message changes. `Hello::version` and `Refusal` must never change.
inline constexpr std::uint64_t protocol_version = 5;

/// The sidecar sees one process where a restarted container gives it several shims in a row, each counting
/// from zero. These are added to a shim's numbers. The shim keeps them for the next sidecar.
struct Offsets {
  std::uint64_t line = 0;
  std::uint64_t run = 0;
  std::uint64_t serial = 0;
  std::uint64_t child = 0;
};

/// Of the Checkpoint that a shim keeps for its sidecar.
struct Section {
  std::string name{};
  std::string text{};
};

// From the shim.

struct Hello {
  std::uint64_t version = protocol_version;
  std::string release{};
  std::string shim_id{};
  config::Process spec{};  ///< Only what Core and Pinboard need of it.
  Offsets offsets{};
  std::vector<Section> checkpoint{};
  logs::LineNumber first_line = 0;  ///< The oldest that a destination may still lack.
};

/// Follows every line that was written before it. The first one ends the shim's introduction.
struct Update {
  supervise::Status status{};
  /// How many Orders, Restarts and confirmed Keeps it has dealt with on this connection.
  std::uint64_t answered = 0;
  std::vector<supervise::ReplicaStatus> copies{};
  std::optional<supervise::ScheduleStatus> schedule{};
};

/// The shim has begun to shut down.
struct Leaving {};

/// The shim has said everything, and waits for a Farewell.
struct Goodbye {};

using ShimMessage = std::variant<Hello, Update, Leaving, Goodbye, instances::Report>;

// From the sidecar.

struct Refusal {
  std::string reason{};
};

struct Welcome {
  std::string release{};
  Offsets offsets{};
  logs::LineNumber send_from = 0;
  Duration drain_timeout{};
  bool ships_lines = false;  ///< With no destination, a line that was sent need not be kept.
  std::optional<supervise::SavedIntent> recalled{};  ///< What an earlier shim of this name left.
};

struct Order {
  supervise::Want want{};
  supervise::Origin by{};
  std::string why_unsaved{};  ///< Empty if the sidecar's disk has this order.
};

struct Restart {
  std::string reason{};
  unsigned copy = 0;
};

struct Signal {
  int number = 0;
  unsigned copy = 0;
};
struct SetStopped {
  unsigned copy = 0;
  bool is_stopped = false;
};
struct Scale {
  unsigned count = 0;
};

struct Drained {
  std::uint64_t serial = 0;
};

struct Note {
  bool is_error = false;
  std::string text{};
};

/// Lines are released only along with a checkpoint that knows of it, or the next sidecar would count them
/// as lost.
struct Keep {
  Section section{};
  logs::LineNumber release_upto = 0;
  bool confirm = false;
};

struct KeepNewest {
  std::uint64_t bytes = 0;
};

struct Farewell {};

using SidecarMessage = std::variant<Refusal, Welcome, Order, Restart, Signal, SetStopped, Scale, Drained,
                                    Note, Keep, KeepNewest, Farewell, instances::Order>;

std::string encode(ShimMessage message);
std::string encode(SidecarMessage message);

/// A Hello of another version gives only its version.
std::optional<ShimMessage> decode_from_shim(std::string_view text);
std::optional<SidecarMessage> decode_from_sidecar(std::string_view text);

/// The payload of a frame of lines.
std::string encode_lines(const logs::Excerpt& lines);
std::optional<logs::Excerpt> decode_lines(std::string_view payload);

}  // namespace pillion::link
