#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "os/pid.hpp"

namespace pillion::os {

/// The directory of this process's cgroup v2, if its manager has marked it as delegated.
std::optional<std::string> delegated_cgroup();

/// A cgroup of our own making, which no descendant can leave by accident. Removed with this object.
class Cgroup {
 public:
  /// Null if it cannot be made.
  static std::unique_ptr<Cgroup> create(std::string path);

  explicit Cgroup(std::string path) : path_(std::move(path)) {}
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  ~Cgroup();

  /// A process joins by writing "0" to this.
  Fd open_for_joining() const;
  std::vector<Pid> members() const;
  void kill() const;

 private:
  std::string path_;
};

}  // namespace pillion::os
