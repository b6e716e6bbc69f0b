#pragma once

#include "sandbox/model/pinboard.hpp"
#include "sandbox/net/wire.hpp"

namespace pillion::sandbox {

/// Pinboard's proxy for one client connection. It keeps its connection to a worker for the next request.
class Forwarder {
 public:
  Forwarder(Connection& client, const asio::any_io_executor& executor)
      : client_(client), worker_(Tcp::socket(executor)) {}

  /// Places the id of a request whose head was read, and streams both ways until the exchange ends.
  /// Gives whether the client's connection can take another request.
  Task<bool> forward(PinboardModel& pinboard, RequestReader& request);

 private:
  Task<Result<>> send_head(Url url, std::string secret, const RequestReader& request);
  Task<> upload(RequestReader& request);
  Task<bool> download(const RequestReader& request);

  Connection& client_;
  Connection worker_;
  HostPort connected_to_;
  bool upgraded_ = false;
};

/// Makes the challenge probe, and gives the worker's answer.
Task<Result<Response>> probe(const Registration& call);

}  // namespace pillion::sandbox
