#pragma once

#include <functional>
#include <list>
#include <optional>
#include <vector>

#include "http/shared_job.hpp"
#include "http/transport.hpp"
#include "os/socket.hpp"

namespace pillion::http {

/// Opens a TCP connection on the loop. An address, or localhost, needs no thread.
///
/// A name is looked up each time. If DNS is slow or out of order, the name's last good addresses are used,
/// and an answer that comes too late for this connection serves the next. An address that stays silent is
/// left to go on while the next is tried (RFC 8305).
class Dialer {
 public:
  using Done = std::function<void(std::expected<Fd, Failure>)>;

  /// `timeout` counts from the first attempt to connect; the wait for DNS is the caller's to bound.
  /// `done` is called later, and may destroy this.
  Dialer(os::Loop& loop, HostPort server, Duration timeout, Done done);

  /// Acts on whatever has happened, without waiting for the loop's next turn. It may call `done`.
  void look_again();

  /// Whether any address has been tried.
  bool has_begun() const { return tried_ > 0; }

  /// The failure to report if the caller's time is up now.
  Failure timed_out() const;

 private:
  void look_up();
  void add_last_good();
  void advance();
  std::optional<Fd> take_connected();
  std::optional<Fd> try_next();
  void remember(const Error& error);
  void finish(std::expected<Fd, Failure> outcome);

  os::Loop& loop_;
  HostPort server_;
  Duration timeout_;
  Done done_;

  std::optional<SharedJob> lookup_;
  bool awaits_dns_ = false;
  Instant last_good_from_{};  ///< When it stops waiting for a fresh answer.

  std::vector<os::Address> addresses_;
  std::size_t tried_ = 0;
  std::list<os::Watch> attempts_;
  Instant next_attempt_{};
  std::optional<Instant> deadline_;
  std::optional<Failure> failure_;
  Timer timer_;
};

}  // namespace pillion::http
