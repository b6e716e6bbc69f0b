#pragma once

#include <expected>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "base/shortage.hpp"
#include "base/time.hpp"

namespace pillion::http {

using Headers = std::vector<std::pair<std::string, std::string>>;

inline constexpr std::size_t default_response_limit = std::size_t{16} << 20U;

struct Request {
  std::string method = "GET";
  std::string target = "/";  ///< Path and query, sent as they are.
  Headers headers{};
  std::string body{};     ///< JSON, if there is one.
  Duration timeout = 5s;  ///< For the whole exchange, DNS included.
  std::size_t response_limit = default_response_limit;
};

struct Response {
  int status = 0;
  Headers headers{};  ///< Names in lower case.
  std::string body{};

  bool ok() const { return status >= 200 && status < 300; }
};

/// No response came.
struct Failure {
  enum class Stage {
    dns,
    connect,  ///< Also a request that never left, because of a shortage in Pillion.
    tls,
    timeout,   ///< The server may have acted.
    exchange,  ///< The connection broke or the reply was no HTTP, or too large. The server may have acted.
  };
  Stage stage;
  std::string message;         ///< Such as "connection refused".
  int shortage = 0;            ///< The errno, if Pillion itself lacked a thread, a descriptor or memory.
  bool dns_is_silent = false;  ///< As opposed to saying that there is no such name.
};

/// A shortage before the request left is put down to `Stage::connect`, wherever it was met.
inline std::unexpected<Failure> failure_at(Failure::Stage stage, Error error) {
  const int shortage = is_shortage(error.code) ? error.code : 0;
  if (shortage != 0 && stage < Failure::Stage::timeout) stage = Failure::Stage::connect;
  return std::unexpected(Failure{stage, std::move(error.message), shortage});
}

using Outcome = std::expected<Response, Failure>;

/// One server, one request at a time. Redirects are not followed. Call from the loop's thread.
class Transport {
 public:
  virtual ~Transport() = default;

  /// `done` is called once, later, within the request's timeout. It may send again or destroy the
  /// transport. Sending while a request is in flight cancels that one.
  virtual void send(Request request, std::function<void(Outcome)> done) = 0;

  /// Hangs up on the request in flight, whose `done` is then never called. So does destruction.
  virtual void cancel() = 0;
};

}  // namespace pillion::http
