#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "base/result.hpp"

namespace pillion::state {

/// The state directory, locked for this Pillion.
class Directory {
 public:
  /// Of everything in the directory, the journal too. Each earlier one is read as well.
  static constexpr int format_version = 2;

  /// Creates it if need be. The error's code is EWOULDBLOCK if another Pillion has it, and ENOTSUP if it is
  /// of a format that this release does not know; nothing in it is touched then.
  static Result<Directory> open(const std::string& path);

  /// The error for a directory that another Pillion has.
  static Error taken(const std::string& path);

  /// Fails as `open` does for a format that this release does not know.
  static Result<> check_format(const std::string& path);

  static std::string journal_in(const std::string& path) { return path + "/journal"; }
  const std::string& path() const { return path_; }
  std::string journal() const { return journal_in(path_); }
  std::string checkpoint_file() const { return path_ + "/state.json"; }

  /// Pinboard's client id: random at first, and the same from then on.
  std::string client_id();

  /// Stands for the lock as it was first taken. No other living Pillion has the same, in any container.
  const std::string& lock_name() const { return lock_name_; }

  /// The `lock_name` of the last Pillion here, if that one had to make the lock again; else empty.
  const std::string& earlier_lock_name() const { return earlier_lock_name_; }

  // Once the loop runs, the rest is for the disk's thread.

  /// Whether the lock that this Pillion holds is still the one in the directory.
  bool is_held() const;

  /// Makes and locks the directory again if it is not held. Fails as `open` does; nothing may be written
  /// then.
  Result<> hold();

  /// Says in the `format` file that it is of this version, which must come before anything is written that an
  /// earlier Pillion would misread.
  Result<> mark_format();

  /// Holds it, and writes those of its `lasting_files` that are gone.
  Result<> repair();

  /// Whether `hold` or `repair` has made anything since the last call.
  bool take_repair() { return std::exchange(repaired_, false); }

  /// The files that are written once.
  std::vector<std::string> lasting_files() const { return {lock_file(), format_file(), client_id_file()}; }

 private:
  Directory(std::string path, Fd lock);

  std::string lock_file() const { return path_ + "/lock"; }
  std::string format_file() const { return path_ + "/format"; }
  std::string client_id_file() const { return path_ + "/client-id"; }
  std::string name_of_lock(const std::string& identity) const;

  std::string path_;
  /// Never given up, even if its file is moved or removed: whoever took it next, or its inode, would take
  /// this Pillion's children for survivors.
  Fd first_lock_;
  std::string first_identity_;
  std::string lock_name_;
  std::string earlier_lock_name_;
  Fd later_lock_;
  std::string held_identity_;
  bool must_sign_lock_ = false;
  std::map<std::string, std::string> small_files_;  ///< The text of each that was there or was written.
  bool repaired_ = false;
};

/// Moves Pillion's files from a directory that it shares with a program into its own `folder` there. It takes
/// only what it can tell is Pillion's, and a move that was cut short goes on at the next call. The error's
/// code is EWOULDBLOCK if a running Pillion still uses the files.
Result<> move_state_into(const std::string& folder);

}  // namespace pillion::state
