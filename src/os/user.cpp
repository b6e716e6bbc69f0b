#include "os/user.hpp"

#include <grp.h>
#include <pwd.h>

#include <mutex>

#include "base/shortage.hpp"
#include "base/text.hpp"
#include "os/name_services.hpp"

namespace pillion::os {
namespace {

std::vector<gid_t> groups_of(const User& user) {
  std::vector<gid_t> groups{user.gid};
  int count = 1;
  while (::getgrouplist(user.name.c_str(), user.gid, groups.data(), &count) < 0) groups.resize(count);
  groups.resize(count);
  return groups;
}

}  // namespace

Result<User> find_user(std::string_view text) {
  use_built_in_name_services();
  static std::mutex one_answer_at_a_time;
  const std::scoped_lock lock(one_answer_at_a_time);
  const std::size_t colon = text.find(':');
  const std::string name(text.substr(0, colon));
  const auto number = parse_integer<uid_t>(name);
  if (number == static_cast<uid_t>(-1))
    return fail("there is no user {}", name);  // To the kernel: no change.

  errno = 0;
  User user{.uid = number.value_or(0), .gid = number.value_or(0)};
  if (const passwd* account = number ? ::getpwuid(*number) : ::getpwnam(name.c_str())) {
    user = {
        .uid = account->pw_uid, .gid = account->pw_gid, .name = account->pw_name, .home = account->pw_dir};
  } else if (is_shortage(errno)) {
    return fail_errno("cannot look up the user " + name);
  } else if (!number) {
    return fail("there is no user \"{}\"", name);
  }

  if (colon != std::string_view::npos) {
    const std::string group_name(text.substr(colon + 1));
    const group* entry = ::getgrnam(group_name.c_str());
    if (!entry && is_shortage(errno)) return fail_errno("cannot look up the group " + group_name);
    const auto gid = entry ? entry->gr_gid : parse_integer<gid_t>(group_name);
    if (!gid || gid == static_cast<gid_t>(-1)) return fail("there is no group \"{}\"", group_name);
    user.gid = *gid;
  }
  errno = 0;
  user.groups = user.name.empty() ? std::vector{user.gid} : groups_of(user);
  if (is_shortage(errno)) return fail_errno("cannot look up the groups of " + name);
  return user;
}

}  // namespace pillion::os
