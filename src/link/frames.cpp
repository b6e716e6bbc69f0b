#include "link/frames.hpp"

#include <array>
#include <cstring>

#include "base/result.hpp"

namespace pillion::link {
namespace {

constexpr std::size_t header_size = 1 + sizeof(std::uint32_t);

}  // namespace

FrameStream::FrameStream(os::Loop& loop, Fd socket, Events events)
    : events_(std::move(events)),
      socket_(loop, std::move(socket), *this, os::BufferedSocket::WhenScarce::queue),
      closing_(loop, [this] { std::function{events_.closed}(std::string(*close_reason_)); }) {
  socket_.watch().want_read(true);
}

void FrameStream::close(std::string reason) {
  if (close_reason_) return;
  close_reason_ = std::move(reason);
  socket_.watch().want_read(false);
  socket_.watch().want_write(false);
  closing_.soon();
}

void FrameStream::send(FrameKind kind, std::string_view payload) {
  if (close_reason_) return;
  if (backlog() > longest_backlog) return close("the other end is not reading");
  std::string header(header_size, static_cast<char>(kind));
  const auto size = static_cast<std::uint32_t>(payload.size());
  std::memcpy(&header[1], &size, sizeof(size));
  // After a failed write the bytes go nowhere, and the peer's last frames are still read before the close.
  socket_.send(header, payload);
}

void FrameStream::on_drained() {
  if (events_.drained) events_.drained();
}

void FrameStream::on_readable() {
  std::array<char, std::size_t{128} << 10U> buffer;
  os::Bytes bytes;
  const auto input = socket_.receive(buffer, bytes);
  if (input == os::BufferedSocket::Input::none_yet) return;
  if (input != os::BufferedSocket::Input::some) return close("the connection ended");
  socket_.keep(bytes);  // First, so that no frame is lost if a handler runs out of memory.
  bytes = socket_.kept();
  socket_.keep(bytes.subspan(deliver(os::as_text(bytes))));
}

std::size_t FrameStream::deliver(std::string_view bytes) {
  std::size_t used = 0;
  while (!close_reason_ && bytes.size() - used >= header_size) {
    const auto kind = static_cast<FrameKind>(bytes[used]);
    std::uint32_t size = 0;
    std::memcpy(&size, &bytes[used + 1], sizeof(size));
    if (kind != FrameKind::message && kind != FrameKind::lines) {
      close("it sent something that is no frame");
    } else if (size > longest_frame) {
      close(format("it sent a frame of {} bytes, over the limit of {}", size, longest_frame));
    } else if (bytes.size() - used - header_size < size) {
      break;
    } else if (!events_.frame(kind, bytes.substr(used + header_size, size))) {
      close("it sent a malformed frame");
    }
    used += header_size + size;
  }
  return close_reason_ ? bytes.size() : used;  // The size of a bad frame means nothing.
}

}  // namespace pillion::link
