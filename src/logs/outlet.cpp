#include "logs/outlet.hpp"

#include <algorithm>
#include <utility>

#include "base/file.hpp"
#include "base/log.hpp"

namespace pillion::logs {
namespace {

/// Pipes are not read while this much is queued.
constexpr std::size_t pause_size = std::size_t{128} << 10U;

/// Notes and the last output of a child that has ended cannot be paused; past this they are discarded.
constexpr std::size_t discard_size = std::size_t{16} << 20U;

constexpr Duration line_patience = 500ms;

}  // namespace

Outlet::Outlet(os::Loop& loop)
    : patience_(loop, [this] { end_interjection(); }), send_(loop, [this] { send(); }), writer_(loop) {}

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
  if (std::exchange(author_, nullptr) != nullptr) enqueue(interjection_.fd, "\n");
  enqueue(interjection_.fd, std::exchange(interjection_.bytes, {}));
}

void Outlet::flush(std::function<void()> done) {
  end_interjection();
  (sending_ && queue_.empty() ? after_sending_ : after_queue_).push_back(std::move(done));
  send_.soon();
}

void Outlet::enqueue(int fd, std::string_view bytes) {
  if (broken_) return;
  if (queued_ > discard_size) {
    discarded_ += bytes.size();
    return;
  }
  if (queue_.empty() || queue_.back().fd != fd) queue_.push_back({fd, {}});
  queue_.back().bytes += bytes;
  queued_ += bytes.size();
  if (queued_ >= pause_size) gate.close();
  if (!sending_) send_.soon();
}

void Outlet::send() {
  if (sending_) return;
  if (queue_.empty()) {
    for (const auto& done : std::exchange(after_queue_, {})) done();
    return;
  }
  sending_ = true;
  queued_ = 0;
  after_sending_ = std::exchange(after_queue_, {});
  writer_.ask(
      [pieces = std::exchange(queue_, {})] {
        Result<> outcome;
        for (const Piece& piece : pieces) {
          if (const Result<> written = write_all(piece.fd, piece.bytes); !written) outcome = written;
        }
        return outcome;
      },
      [this](const Result<>& outcome) { on_sent(outcome); });
  if (discarded_ > 0) {
    log::warning("the console was blocked for too long and missed {} bytes", std::exchange(discarded_, 0));
  }
  gate.open();
}

void Outlet::on_sent(const Result<>& outcome) {
  const auto flushed = std::exchange(after_sending_, {});
  sending_ = false;
  if (!outcome && (outcome.error().code == EPIPE || outcome.error().code == ECONNRESET)) {
    broken_ = true;
    queue_.clear();
    broke.notify();
    gate.open();
  } else if (!outcome && !std::exchange(lost_output_, true)) {
    // Such a failure, as of a full disk, may pass, so writing goes on.
    log::error("output was lost: {}", outcome.error().message);
  }
  if (!queue_.empty() || !after_queue_.empty()) send_.soon();
  for (const auto& done : flushed) done();
}

}  // namespace pillion::logs
