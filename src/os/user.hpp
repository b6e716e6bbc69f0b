#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace pillion::os {

struct User {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups{};
  std::string name{};  ///< Empty for a uid with no account.
  std::string home = "/";
};

/// Reads "name", "uid" or either with ":group". A uid needs no account; its group is then the same number.
/// It may block, and is for any thread.
Result<User> find_user(std::string_view text);

}  // namespace pillion::os
