#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "logs/gate.hpp"
#include "os/worker.hpp"

namespace pillion::logs {

/// The queue for one file of the console. Its descriptors are shared with other programs and may block, so
/// a thread writes them. Call from the loop's thread.
class Outlet {
 public:
  explicit Outlet(os::Loop& loop);

  /// Takes the thread now; see os::Worker::start.
  void start() { writer_.start(); }

  /// For output that there was no memory for.
  void count_missed(std::size_t bytes) { discarded_ += bytes; }

  /// Queues bytes. `author` is remembered if they leave a line unfinished.
  void write(int fd, std::string_view bytes, const void* author);

  /// Queues whole lines once the unfinished line has ended, or has had its time.
  void interject(int fd, std::string_view lines);

  /// Who left the last line unfinished, or null.
  const void* unfinished_by() const { return author_; }

  /// Calls `done` on a later turn, once everything so far is written or cannot be.
  void flush(std::function<void()> done);

  /// Whether the reader at the other end has gone. Whatever is written then is discarded.
  bool broken() const { return broken_; }

  /// Whether a write has failed for another reason.
  bool lost_output() const { return lost_output_; }

  Gate gate;
  Observers broke;

 private:
  struct Piece {
    int fd;
    std::string bytes;
  };

  struct Sending;

  void enqueue(int fd, std::string_view bytes);
  void end_interjection();
  void send();
  bool can_send_without_thread() const;
  void on_sent(const Result<>& outcome);

  std::vector<Piece> queue_;
  std::size_t queued_ = 0;
  std::uint64_t discarded_ = 0;
  std::vector<std::function<void()>> after_queue_;
  std::vector<std::function<void()>> after_sending_;
  bool sending_ = false;
  bool broken_ = false;
  bool lost_output_ = false;
  const void* author_ = nullptr;
  Piece interjection_{};
  Timer patience_;
  Timer send_;
  os::Worker writer_;
};

}  // namespace pillion::logs
