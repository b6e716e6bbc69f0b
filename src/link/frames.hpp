#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "os/buffered_socket.hpp"

namespace pillion::link {

/// The socket's name in the directory that a sidecar and its shims share.
inline std::string socket_in(const std::string& directory) { return directory + "/link.sock"; }

enum class FrameKind : char {
  message = 'M',  ///< JSON: see messages.hpp.
  lines = 'L',    ///< The first line's number as 8 bytes, then records.
  host = 'H',     ///< An order for a Host, or its report.
};

/// Frames over a stream socket: a kind byte, a 4-byte length and the payload, numbers little-endian.
/// Call from the loop's thread.
class FrameStream final : private os::BufferedSocket::Owner {
 public:
  struct Events {
    /// False for a frame that makes no sense, which closes the stream.
    std::function<bool(FrameKind, std::string_view payload)> frame;
    /// Called once, from the loop. The only event that may destroy the stream.
    std::function<void(const std::string& reason)> closed;
    std::function<void()> drained{};  ///< `backlog` fell to nothing.
  };

  /// A longer frame closes the stream.
  static constexpr std::size_t longest_frame = std::size_t{17} << 20U;
  /// So does this much that the peer has not read.
  static constexpr std::size_t longest_backlog = std::size_t{64} << 20U;

  FrameStream(os::Loop& loop, Fd socket, Events events);

  void send(FrameKind kind, std::string_view payload);
  void send_lines(std::uint64_t first, std::string_view records);
  std::size_t backlog() const { return socket_.backlog(); }
  void close(std::string reason);

  /// Splits a `lines` payload. False if it is too short.
  static bool read_lines(std::string_view& payload, std::uint64_t& first);

 private:
  void queue(FrameKind kind, std::string_view head, std::string_view rest);
  void on_readable() override;
  void on_drained() override;
  std::size_t deliver(std::string_view bytes);

  Events events_;
  std::optional<std::string> close_reason_;
  os::BufferedSocket socket_;
  Timer closing_;
};

}  // namespace pillion::link
