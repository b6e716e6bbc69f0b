#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string_view>

#include "http/blocking_socket.hpp"
#include "http/client.hpp"

namespace pillion::http {

/// Blocking requests over one connected socket: the only code that calls cpp-httplib.
class Connection {
 public:
  /// Takes the body of a successful response as it arrives. False hangs up.
  using Receiver = std::function<bool(std::string_view)>;

  enum class Step { idle, tunnel, handshake, verification, exchange };

  /// The socket leads to `proxy` if there is one, and otherwise to the destination.
  Connection(Fd socket, Destination destination, std::optional<Url> proxy = {});

  /// The request's timeout bounds each wait, not their sum. One thread at a time. Throws nothing.
  Outcome exchange(const Request& request, const Receiver& receiver = {});

  /// Whether another exchange may follow the last. Does not wait.
  bool is_reusable() const { return kept_alive_ && socket_.is_quiet(); }

  /// Ends the exchange in progress, unless it waits for a file, and fails every later one. For any thread.
  /// Returns how far it had come: before `Step::exchange`, the server has seen nothing of the request.
  Step abort();

 private:
  std::expected<void, Failure> secure();
  Result<> open_tunnel(const Url& proxy);
  Outcome converse(const Request& request, const Receiver& receiver);

  BlockingSocket socket_;
  Destination destination_;
  std::optional<Url> proxy_;
  bool kept_alive_ = false;
  std::atomic<Step> step_ = Step::idle;
};

}  // namespace pillion::http
