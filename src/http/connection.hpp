#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "http/client.hpp"

namespace pillion::http {

/// A blocking, kept-alive connection to one server: the only code that calls cpp-httplib.
class Connection {
 public:
  /// Takes the body of a successful response as it arrives. False hangs up.
  using Receiver = std::function<bool(std::string_view)>;

  explicit Connection(Destination destination);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// The request's timeout bounds each wait, not their sum. One thread at a time.
  Outcome exchange(const Request& request, const Receiver& receiver = {});

  /// Ends the exchange in progress, unless it waits for DNS, and fails every later one. For any thread.
  /// Returns how far that exchange had come: the stage at which a timeout now would be.
  Failure::Stage abort();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace pillion::http
