#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "link/channel.hpp"
#include "os/buffered_socket.hpp"

namespace pillion::link {

/// Frames over a stream socket: a kind byte, a 4-byte length in the machine's order, and the payload.
/// Call from the loop's thread.
class FrameStream final : public Channel, private os::BufferedSocket::Owner {
 public:
  /// A longer frame closes the stream.
  static constexpr std::size_t longest_frame = std::size_t{17} << 20U;

  FrameStream(os::Loop& loop, Fd socket, Events events);

  void send(FrameKind kind, std::string_view payload) override;
  std::size_t backlog() const override { return socket_.backlog(); }
  void close(std::string reason) override;

 private:
  void on_readable() override;
  void on_drained() override;
  std::size_t deliver(std::string_view bytes);

  Events events_;
  std::optional<std::string> close_reason_;
  os::BufferedSocket socket_;
  Timer closing_;
};

}  // namespace pillion::link
