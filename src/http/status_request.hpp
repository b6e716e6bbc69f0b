#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/url.hpp"
#include "http/reply_reader.hpp"
#include "http/shared_job.hpp"
#include "http/tls.hpp"
#include "os/buffered_socket.hpp"

namespace pillion::http {

/// One request without a body, on the loop, of whose reply only the status counts.
/// A server on loopback is not asked to prove its name; any other is, which takes a `SharedJob`.
class StatusRequest final : private os::BufferedSocket::Owner {
 public:
  struct Options {
    std::string method;
    Url url;
    std::string ca_file;
    bool awaits_body;  ///< Otherwise `done` comes with the final status line.
    /// Must not destroy this. An error's code `is_shortage` only if the shortage was in Pillion.
    std::function<void(Result<int>)> done;
    /// Called whenever the server is given something to answer.
    std::function<void()> on_send;
  };

  StatusRequest(os::Loop& loop, Fd socket, Options options);

  /// Reads whatever has come, without waiting for the loop's next turn.
  void look_again();

  bool is_sent() const { return sent_; }
  /// Whether it is Pillion, and not the server, that the request waits for.
  bool is_verifying() const { return verification_ && !sent_; }

  /// Destroys the request. If it has its status, the rest of the reply is first read for up to `limit`,
  /// because a server whose reply is cut off logs an error.
  static void dismiss(std::unique_ptr<StatusRequest> request, Duration limit);

 private:
  void on_readable() override;
  void on_drained() override {}

  /// Reads once. False if there is nothing more for now.
  bool receive();
  Result<> decrypt(std::string_view bytes, std::string& plain);
  void verify(const Chain& chain);
  void send_request();
  void read_reply(std::string_view bytes);
  void on_end(bool orderly);
  void report(Result<int> outcome);
  void close();
  void or_fail(const std::function<void()>& step);

  os::Loop& loop_;
  Options options_;
  std::optional<os::BufferedSocket> socket_;  ///< Until it is closed.
  std::optional<TlsSession> tls_;
  std::optional<SharedJob> verification_;
  bool sent_ = false;
  ReplyHead head_;
  std::optional<BodySkipper> body_;
  std::size_t skipped_ = 0;  ///< Bytes read since `done`.
  std::optional<Timer> dismissal_deadline_;
};

}  // namespace pillion::http
