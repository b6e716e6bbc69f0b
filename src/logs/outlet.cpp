#include "logs/outlet.hpp"

#include <poll.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "base/file.hpp"
#include "base/log.hpp"
#include "logs/memory.hpp"

namespace pillion::logs {
namespace {

/// Pipes are not read while this much is queued.
constexpr std::size_t pause_size = std::size_t{128} << 10U;

/// Notes and the last output of a child that has ended cannot be paused; past this they are discarded.
constexpr std::size_t discard_size = std::size_t{16} << 20U;

constexpr Duration line_patience = 500ms;

}  // namespace

struct Outlet::Sending {
  /// If it throws, the next call goes on with the next piece, so that nothing is written twice.
  void write() {
    while (next < pieces.size()) {
      const Piece piece = std::move(pieces[next++]);
      if (Result<> written = write_all(piece.fd, piece.bytes); !written) outcome = std::move(written);
    }
  }

  std::vector<Piece> pieces;
  std::size_t next = 0;
  Result<> outcome;
};

Outlet::Outlet(os::Loop& loop)
    : patience_(loop, [this] { end_interjection(); }),
      send_(loop, [this] { run_or_retry(send_, [this] { send(); }); }),
      writer_(loop) {}

void Outlet::write(int fd, std::string_view bytes, const void* author) {
  if (patience_.pending() && bytes.contains('\n')) {
    const std::size_t rest_of_line = bytes.find('\n') + 1;
    enqueue(fd, bytes.substr(0, rest_of_line));
    bytes.remove_prefix(rest_of_line);
    author_ = nullptr;
    end_interjection();
  }
  if (bytes.empty()) return;
  enqueue(fd, bytes);
  author_ = bytes.ends_with('\n') ? nullptr : author;
}

void Outlet::interject(int fd, std::string_view lines) {
  interjection_.fd = fd;
  interjection_.bytes += lines;
  if (!author_) return end_interjection();
  if (!patience_.pending()) patience_.after(line_patience);
}

void Outlet::end_interjection() {
  patience_.cancel();
  if (interjection_.bytes.empty()) return;
  const bool is_mid_line = author_ != nullptr;
  author_ = nullptr;
  if (is_mid_line) enqueue(interjection_.fd, "\n");
  enqueue(interjection_.fd, std::exchange(interjection_.bytes, {}));
}

void Outlet::flush(std::function<void()> done) {
  end_interjection();
  (sending_ && queue_.empty() ? after_sending_ : after_queue_).push_back(std::move(done));
  send_.soon();
}

void Outlet::enqueue(int fd, std::string_view bytes) {
  if (broken_) return;
  const bool is_full =
      queued_ > scaled_to_limits(discard_size) || (queued_ > pause_size && memory_is_scarce());
  if (is_full) return count_missed(bytes.size());
  try {
    if (queue_.empty() || queue_.back().fd != fd) queue_.push_back({fd, {}});
    queue_.back().bytes += bytes;
  } catch (const std::bad_alloc&) {
    return count_missed(bytes.size());  // A warning would come back here.
  }
  queued_ += bytes.size();
  if (!sending_) send_.soon();
  if (queued_ >= pause_size) gate.close();
}

void Outlet::send() {
  if (sending_) return;
  if (queue_.empty()) {
    for (const auto& done : std::exchange(after_queue_, {})) done();
    return;
  }
  writer_.start();
  if (!writer_.has_thread() && !can_send_without_thread()) return send_.after(100ms);

  const auto batch = std::make_shared<Sending>();
  const auto job = [batch] { batch->write(); };
  const auto done = [this, batch] { on_sent(batch->outcome); };
  batch->pieces.swap(queue_);
  try {
    if (writer_.has_thread()) writer_.run(job, done);
  } catch (const std::bad_alloc&) {
    queue_.swap(batch->pieces);
    throw;
  }
  sending_ = true;
  queued_ = 0;
  after_sending_ = std::exchange(after_queue_, {});
  if (discarded_ > 0) {
    had_memory_for([this] {
      log::warning("the console was blocked for too long and missed {} bytes", std::exchange(discarded_, 0));
    });
  }
  if (!writer_.has_thread()) {
    job();
    done();
  }
  gate.open();
}

/// With no thread to be had, Pillion must still be able to say so. This much does not block a pipe that has
/// room.
bool Outlet::can_send_without_thread() const {
  pollfd writable{.fd = queue_.front().fd, .events = POLLOUT, .revents = 0};
  return queue_.size() == 1 && queued_ <= PIPE_BUF && ::poll(&writable, 1, 0) == 1;
}

void Outlet::on_sent(const Result<>& outcome) {
  const auto flushed = std::exchange(after_sending_, {});
  sending_ = false;
  if (!outcome && (outcome.error().code == EPIPE || outcome.error().code == ECONNRESET)) {
    broken_ = true;
    queue_.clear();
    broke.notify();
    gate.open();
  } else if (!outcome && !lost_output_) {
    lost_output_ = true;
    // Such a failure, as of a full disk, may pass, so writing goes on.
    had_memory_for([&] { log::error("output was lost: {}", outcome.error().message); });
  }
  if (!queue_.empty() || !after_queue_.empty()) send_.soon();
  for (const auto& done : flushed) done();
}

}  // namespace pillion::logs
