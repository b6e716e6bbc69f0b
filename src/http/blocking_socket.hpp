#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/fd.hpp"
#include "base/time.hpp"
#include "http/reply_reader.hpp"
#include "http/tls.hpp"

namespace pillion::http {

/// A connected socket, with or without TLS, for a thread that may wait. One thread at a time.
class BlockingSocket {
 public:
  explicit BlockingSocket(Fd socket) : socket_(std::move(socket)) {}

  /// Bounds each wait, not their sum.
  void set_timeout(Duration timeout) { timeout_ = timeout; }

  /// Shakes hands, and gives the server's certificates for the caller to verify.
  Result<Chain> start_tls(const std::string& host);

  Result<> write(std::string_view bytes);
  /// At most `most` bytes, valid until the next call. None at the end of the stream.
  Result<std::string_view> read(std::size_t most);
  Result<ReplyHead> read_head();

  /// True if the server has neither closed nor sent what nobody asked for. Does not wait.
  bool is_quiet() const;

  /// Ends any wait, and fails every later write. For any thread.
  void shut_down() const;

 private:
  Result<> await(short event) const;
  Result<> send_all(std::string_view bytes) const;
  /// Receives once. False at the end of the stream.
  Result<bool> receive();

  Fd socket_;
  Duration timeout_{};
  std::optional<TlsSession> tls_;
  std::string input_;
  std::size_t taken_ = 0;  ///< Of `input_`.
};

}  // namespace pillion::http
