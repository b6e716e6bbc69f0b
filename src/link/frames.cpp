#include "link/frames.hpp"

#include <sys/socket.h>

#include <array>

#include "base/result.hpp"

namespace pillion::link {
namespace {

constexpr std::size_t length_size = 4;
constexpr std::size_t header_size = 1 + length_size;
constexpr std::size_t line_number_size = 8;
/// A buffer that grew past this is given back once it is empty.
constexpr std::size_t resting_capacity = std::size_t{512} << 10U;

std::string little_endian(std::uint64_t number, std::size_t size) {
  std::string bytes;
  for (; bytes.size() < size; number >>= 8U) bytes += static_cast<char>(number & 0xffU);
  return bytes;
}

std::uint64_t from_little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (; !bytes.empty(); bytes.remove_suffix(1))
    number = (number << 8U) | static_cast<unsigned char>(bytes.back());
  return number;
}

void drop_front(std::string& buffer, std::size_t size) {
  buffer.erase(0, size);
  if (buffer.empty() && buffer.capacity() > resting_capacity) buffer.shrink_to_fit();
}

}  // namespace

FrameStream::FrameStream(os::Loop& loop, Fd socket, Events events)
    : events_(std::move(events)),
      watch_(
          loop, std::move(socket), [this] { read_some(); },
          [this] {
            write_some();
            if (backlog() == 0 && events_.drained) events_.drained();
          }),
      closing_(loop, [this] { std::function{events_.closed}(std::string(*close_reason_)); }) {
  watch_.want_read(true);
}

void FrameStream::send(FrameKind kind, std::string_view payload) { queue(kind, payload, {}); }

void FrameStream::send_lines(std::uint64_t first, std::string_view records) {
  queue(FrameKind::lines, little_endian(first, line_number_size), records);
}

bool FrameStream::read_lines(std::string_view& payload, std::uint64_t& first) {
  if (payload.size() < line_number_size) return false;
  first = from_little_endian(payload.substr(0, line_number_size));
  payload.remove_prefix(line_number_size);
  return true;
}

void FrameStream::close(std::string reason) {
  if (close_reason_) return;
  close_reason_ = std::move(reason);
  watch_.want_read(false);
  watch_.want_write(false);
  closing_.soon();
}

void FrameStream::queue(FrameKind kind, std::string_view head, std::string_view rest) {
  if (close_reason_) return;
  if (backlog() > longest_backlog) return close("the other end is not reading");
  const bool was_idle = backlog() == 0;
  outgoing_ += static_cast<char>(kind);
  outgoing_.append(little_endian(head.size() + rest.size(), length_size)).append(head).append(rest);
  if (was_idle) write_some();
}

void FrameStream::write_some() {
  const ssize_t count = ::send(watch_.fd(), &outgoing_[written_], backlog(), MSG_NOSIGNAL);
  // After an error the rest is dropped, and the reading side takes the peer's last frames before it closes.
  if (count >= 0 || errno != EAGAIN) written_ += count >= 0 ? static_cast<std::size_t>(count) : backlog();
  if (written_ >= backlog()) drop_front(outgoing_, std::exchange(written_, 0));
  watch_.want_write(backlog() > 0);
}

void FrameStream::read_some() {
  std::array<char, std::size_t{128} << 10U> chunk;
  const ssize_t count = ::recv(watch_.fd(), chunk.data(), chunk.size(), 0);
  if (count < 0 && errno == EAGAIN) return;
  if (count <= 0) return close("the connection ended");
  incoming_.append(chunk.data(), static_cast<std::size_t>(count));
  drop_front(incoming_, deliver(incoming_));
}

std::size_t FrameStream::deliver(std::string_view bytes) {
  std::size_t used = 0;
  while (!close_reason_ && bytes.size() - used >= header_size) {
    const auto kind = static_cast<FrameKind>(bytes[used]);
    const std::size_t size = from_little_endian(bytes.substr(used + 1, length_size));
    if (kind != FrameKind::message && kind != FrameKind::lines && kind != FrameKind::host) {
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
  return used;
}

}  // namespace pillion::link
