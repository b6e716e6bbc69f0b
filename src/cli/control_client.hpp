#pragma once

#include <sys/socket.h>
#include <string>

#include "base/result.hpp"
#include "cli/command.hpp"
#include "http/connection.hpp"

namespace pillion::cli {

/// Where the Pillion that these arguments mean keeps its socket and its state.
Result<config::Location> locate(const Arguments& arguments);

/// The part of a query that gives these names, or `--all`. It ends in "&" unless it is empty.
std::string query_for(const std::vector<std::string>& names, bool all = false);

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

  /// Of the files of variables of the processes that the query names.
  void warn_of_changed_files(const std::string& query) const;

  const std::string& path() const { return path_; }
  /// As it was when it was found.
  const ucred& peer() const { return peer_; }

 private:
  ControlClient(std::string path, ucred peer) : path_(std::move(path)), peer_(peer) {}

  Result<std::string> exchange(const http::Request& request,
                               const http::Connection::Receiver& receiver) const;

  std::string path_;
  ucred peer_;
};

}  // namespace pillion::cli
