#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace pillion::link {

enum class FrameKind : char {
  message = 'M',  ///< JSON: see messages.hpp.
  lines = 'L',    ///< The first line's number as 8 bytes, then records.
};

/// One end of a connection between a shim and its sidecar: a FrameStream, or a fake in simulations.
/// Frames arrive whole and in order, never inside a call on the Channel. Call from the loop's thread.
class Channel {
 public:
  struct Events {
    /// False for a frame that makes no sense, which closes the channel.
    std::function<bool(FrameKind, std::string_view payload)> frame;
    /// Called once, from the loop. The only event that may destroy the channel.
    std::function<void(const std::string& reason)> closed;
    std::function<void()> drained{};  ///< `backlog` fell to nothing.
  };

  /// This much that the peer has not read closes the channel.
  static constexpr std::size_t longest_backlog = std::size_t{64} << 20U;

  virtual ~Channel() = default;

  virtual void send(FrameKind kind, std::string_view payload) = 0;
  virtual std::size_t backlog() const = 0;
  virtual void close(std::string reason) = 0;
};

using OpenChannel = std::function<Result<std::unique_ptr<Channel>>(Channel::Events)>;

}  // namespace pillion::link
