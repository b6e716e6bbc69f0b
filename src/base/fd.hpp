#pragma once

#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <utility>

namespace pillion {

/// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) { reset(fd); }
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() {
    if (fd_ >= 0) --open_;
    return std::exchange(fd_, -1);
  }
  void reset(int fd = -1) {
    if (fd_ >= 0) ::close(release());
    if (fd >= 0) ++open_;
    fd_ = fd;
  }

  /// How many descriptors all Fds own.
  static int open() { return open_; }

 private:
  static inline std::atomic<int> open_ = 0;  // NOLINT(readability-identifier-naming): a private member.
  int fd_ = -1;
};

/// Whether one of these events of poll, an error or a hang-up comes within the time. -1 waits for ever.
inline bool is_ready(int fd, short events, int timeout_ms = 0) {
  pollfd wanted{.fd = fd, .events = events, .revents = 0};
  return ::poll(&wanted, 1, timeout_ms) > 0;
}

}  // namespace pillion
