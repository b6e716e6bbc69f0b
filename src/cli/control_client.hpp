#pragma once

#include <string>

#include "base/result.hpp"
#include "cli/command.hpp"
#include "http/connection.hpp"

namespace pillion::cli {

/// Where the Pillion that these arguments mean keeps its socket and its state.
Result<config::Location> locate(const Arguments& arguments);

/// A command's connection to a running Pillion's control socket. Every call blocks.
class ControlClient {
 public:
  /// Tries the sockets in order, and skips another project's Pillion. The error's code is ENOENT if none
  /// fits.
  static Result<ControlClient> find(const config::Location& location);
  static Result<ControlClient> find(const Arguments& arguments);

  /// The body of the answer, or its reason for refusing. A `receiver` takes the body as it arrives instead.
  Result<std::string> get(const std::string& target, const http::Connection::Receiver& receiver = {}) const;

  /// Waits for as long as the command takes.
  Result<std::string> post(const std::string& target) const;

 private:
  explicit ControlClient(std::string path) : path_(std::move(path)) {}

  Result<std::string> exchange(const http::Request& request,
                               const http::Connection::Receiver& receiver) const;

  std::string path_;
};

}  // namespace pillion::cli
