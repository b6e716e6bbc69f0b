#pragma once

#include <string>

#include "base/fd.hpp"
#include "base/result.hpp"

namespace pillion::app {

/// The state directory, locked for this Pillion.
class StateDir {
 public:
  /// Of everything in the directory, the journal too.
  static constexpr int format_version = 1;

  /// Creates it if need be. The error's code is EWOULDBLOCK if another Pillion has it, and ENOTSUP if it is
  /// of a format that this release does not know; nothing in it is touched then.
  static Result<StateDir> open(const std::string& path);

  /// Fails as `open` does for a format that this release does not know.
  static Result<> check_format(const std::string& path);

  static std::string journal_in(const std::string& path) { return path + "/journal"; }
  std::string journal() const { return journal_in(path_); }
  std::string memo_file() const { return path_ + "/state.json"; }

  /// Pinboard's client id: random at first, and the same from then on.
  std::string client_id() const;

 private:
  StateDir(std::string path, Fd lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  std::string path_;
  Fd lock_;
};

}  // namespace pillion::app
