#include "logs/pipe.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <utility>

#include "logs/memory.hpp"

namespace pillion::logs {
namespace {

constexpr std::size_t piece_size = std::size_t{64} << 10U;
constexpr std::size_t terminal_capacity = 4096;

/// What a busy pipe is given, and so the most that one turn reads.
constexpr std::size_t busy_capacity = std::size_t{256} << 10U;

constexpr int streak_to_pause = 8;

/// A child that waits for an answer to each line gains nothing from a pause, so it is seldom tried again.
constexpr int streak_after_no_gain = -256;

std::size_t capacity_of(int fd) {
  const int size = ::fcntl(fd, F_GETPIPE_SZ);
  return size > 0 ? size : terminal_capacity;
}

}  // namespace

Duration Pacer::after_read(Instant now, std::size_t bytes, std::size_t capacity) {
  const Duration elapsed = now - std::exchange(last_read_, now);
  const std::size_t aim = capacity / 2;
  if (unpaused_ == 0) {
    streak_ = bytes > 0 && bytes < aim / 2 && elapsed < longest_pause ? streak_ + 1 : std::min(streak_, 0);
    if (streak_ < streak_to_pause) return {};
    unpaused_ = bytes;
  } else if (bytes < 2 * unpaused_ || bytes >= capacity - (capacity / 8)) {
    streak_ = bytes > 0 && bytes < 2 * unpaused_ ? streak_after_no_gain : 0;
    unpaused_ = 0;
    return {};
  }
  const Duration to_fill = std::min(elapsed, 2 * longest_pause) * static_cast<Duration::rep>(aim) /
                           static_cast<Duration::rep>(bytes);
  return std::clamp<Duration>(to_fill, 1us, longest_pause);
}

Pipe::Pipe(os::Loop& loop, Fd fd, std::vector<Gate*> gates, std::function<void(std::string_view)> on_bytes,
           std::function<void()> on_end)
    : loop_(loop),
      gates_(std::move(gates)),
      on_bytes_(std::move(on_bytes)),
      on_end_(std::move(on_end)),
      capacity_(capacity_of(fd.get())),
      watch_(std::in_place, loop, std::move(fd), [this] { take_turn(); }),
      pause_(loop, [this] { take_turn(); }) {
  watch_->want_read(true);
}

std::size_t Pipe::waiting() const {
  int count = 0;
  ::ioctl(watch_->fd(), FIONREAD, &count);
  return count;
}

void Pipe::close() {
  if (!watch_) return;
  // A terminal holds more than it admits to. The limit is for a writer that is still at work.
  const std::size_t limit = waiting() + (2 * piece_size);
  for (std::size_t total = 0; total < limit;) {
    const std::size_t count = read_piece().value_or(0);
    if (count == 0) break;
    total += count;
  }
  watch_.reset();
  pause_.cancel();
  place_in_line_.reset();
  had_memory_for(on_end_);
}

std::optional<std::size_t> Pipe::read_piece() {
  std::array<char, piece_size> piece;
  const ssize_t count = ::read(watch_->fd(), piece.data(), piece.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
  if (count <= 0) return std::nullopt;  // A terminal ends with EIO.
  had_memory_for([&] { on_bytes_({piece.data(), static_cast<std::size_t>(count)}); });
  return count;
}

void Pipe::take_turn() {
  if (!had_memory_for([this] { read_a_share(); }) && watch_) watch_->want_read(true);
}

void Pipe::read_a_share() {
  std::size_t total = 0;
  for (bool more = true; more && total < busy_capacity;) {
    if (wait_at_gate()) return;
    const auto count = read_piece();
    if (!count) return close();
    total += *count;
    more = *count == piece_size;
  }
  const Duration pause = pacer_.after_read(loop_.now(), total, capacity_);
  if (total >= piece_size / 4 && !enlarged_) enlarge();
  watch_->want_read(pause == Duration::zero());
  if (pause > Duration::zero()) pause_.after(pause);
}

bool Pipe::wait_at_gate() {
  const auto closed = std::ranges::find(gates_, false, &Gate::is_open);
  if (closed == gates_.end()) return false;
  watch_->want_read(false);
  place_in_line_ = (*closed)->wait([this] { take_turn(); });
  return true;
}

/// Only for busy pipes, since the kernel rations a user's pipe memory.
void Pipe::enlarge() {
  enlarged_ = true;
  if (capacity_of(watch_->fd()) < busy_capacity)
    ::fcntl(watch_->fd(), F_SETPIPE_SZ, static_cast<int>(busy_capacity));
  capacity_ = std::min(capacity_of(watch_->fd()), busy_capacity);
}

}  // namespace pillion::logs
