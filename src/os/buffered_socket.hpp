#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "os/loop.hpp"

namespace pillion::os {

using Bytes = std::span<char>;

inline std::string_view as_text(Bytes bytes) { return {bytes.data(), bytes.size()}; }

/// A stream socket on the loop. It holds memory only for bytes that the peer or its owner has not taken yet.
class BufferedSocket {
 public:
  /// Either call may destroy the BufferedSocket.
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual void on_readable() = 0;
    /// It is no longer congested: all was sent, or sending failed.
    virtual void on_drained() = 0;
  };

  enum class Input { some, none_yet, ended, failed };

  /// What `send` does when it would have to queue many bytes while `memory_is_scarce`.
  enum class WhenScarce : std::uint8_t { abort, queue };

  BufferedSocket(Loop& loop, Fd socket, Owner& owner, WhenScarce when_scarce = WhenScarce::abort);

  void hand_to(Owner& owner) { owner_ = &owner; }
  Watch& watch() { return watch_; }
  int fd() const { return watch_.fd(); }

  /// Reads once, into `buffer`. If that gives `some`, `bytes` is what was kept earlier and then what is new.
  Input receive(Bytes buffer, Bytes& bytes);
  /// Keeps this tail of the bytes from `receive` or `kept`, and forgets those before it.
  void keep(Bytes rest);
  Bytes kept() { return kept_; }

  /// True if the peer has stopped sending, even when its last bytes are unread.
  bool hung_up() const { return is_ready(fd(), POLLRDHUP); }

  /// One write. What the socket does not take is queued: the caller stops producing while `congested`.
  /// After a failure, bytes go nowhere.
  void send(std::string_view first, std::string_view second = {}, std::string_view third = {});
  /// Sends the first byte of the next `send` early, to tell a peer that has closed from one that has only
  /// stopped sending: the first answers with a reset.
  void send_ahead(char byte);
  bool congested() const { return !unsent_.empty(); }
  std::size_t backlog() const { return unsent_.size() - flushed_; }
  std::uint64_t bytes_sent() const { return bytes_sent_; }

  /// Asks for `on_drained` even if it is not congested.
  void await_room() { watch_.want_write(true); }

  /// Half-closes once all is sent.
  void end_output();
  bool output_ended() const { return output_ended_; }

  /// Drops what is unsent, and makes the close a reset, which no peer can take for a proper end.
  void abort();

  /// The errno of the first failure in either direction, or 0.
  int error() const { return error_; }

 private:
  std::size_t write(std::span<const std::string_view> pieces);
  void flush();

  Watch watch_;
  Owner* owner_;
  std::string kept_;
  std::string unsent_;
  std::uint64_t bytes_sent_ = 0;
  std::uint32_t flushed_ = 0;  ///< The bytes at the front of `unsent_` that have been sent since.
  std::uint8_t error_ = 0;     ///< Every errno fits, and there is one of these for each idle connection.
  WhenScarce when_scarce_;
  bool output_ended_ = false;
  bool sent_ahead_ = false;
};

}  // namespace pillion::os
