#pragma once

#include <string>

#include "base/result.hpp"
#include "config/locate.hpp"
#include "http/connection.hpp"

namespace pillion::control {

/// The other end of the control socket, for the commands. Every call blocks.
class Remote {
 public:
  /// The Pillion at the first socket that has the right one. The error's code is ENOENT if there is none.
  static Result<Remote> find(const config::Location& location);

  /// The body of the answer, or its reason for refusing. A `receiver` takes the body as it arrives instead.
  Result<std::string> get(const std::string& target, const http::Connection::Receiver& receiver = {}) const;

  /// Waits for as long as the command takes.
  Result<std::string> post(const std::string& target) const;

 private:
  explicit Remote(std::string path) : path_(std::move(path)) {}

  Result<std::string> exchange(const http::Request& request,
                               const http::Connection::Receiver& receiver) const;

  std::string path_;
};

}  // namespace pillion::control
