#include "os/file_place.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <set>
#include <vector>

#include "base/text.hpp"

namespace pillion::os {
namespace {

Fd open_part(int folder, const std::string& name) {
  return Fd(::openat(folder, name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
}

/// The first part goes last.
void add_parts(std::string_view path, std::vector<std::string>& parts) {
  const std::vector<std::string_view> more = split(path, '/');
  parts.insert(parts.end(), more.rbegin(), more.rend());
}

bool is_in_proc(const Fd& folder) {
  struct statfs system{};
  return ::fstatfs(folder.get(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

Result<FilePlace> if_open_to(const std::set<uid_t>& strangers, FilePlace place) {
  struct stat folder{};
  if (::fstat(place.folder.get(), &folder) != 0) return fail_errno("cannot open it");
  const bool is_shared =
      folder.st_uid != 0 && (folder.st_mode & (S_IWGRP | S_IWOTH)) != 0 && (folder.st_mode & S_ISVTX) == 0;
  for (const uid_t owner : strangers) {
    if (place.is_descriptor || (owner != folder.st_uid && !is_shared))
      return std::unexpected(
          Error{format("a link of uid {} leads to a folder that is not that user's", owner), ELOOP});
  }
  return place;
}

}  // namespace

Result<FilePlace> find_place(const std::string& path) {
  constexpr unsigned most_links = 40;
  std::vector<std::string> parts;
  add_parts(path, parts);
  std::set<uid_t> strangers;
  Fd folder = open_part(AT_FDCWD, "/");
  for (unsigned links = 0; !parts.empty() && links < most_links;) {
    std::string name = std::move(parts.back());
    parts.pop_back();
    Fd part = open_part(folder.get(), name);
    struct stat status{};
    if (part ? ::fstat(part.get(), &status) != 0 : errno != ENOENT || !parts.empty())
      return fail_errno("cannot open it");
    const bool is_link = S_ISLNK(status.st_mode);
    if (parts.empty() && (!is_link || is_in_proc(folder)))
      return if_open_to(strangers, {std::move(folder), std::move(name), is_link});
    if (!is_link) {
      folder = std::move(part);
      continue;
    }
    ++links;
    // In a user namespace, /proc/self belongs to nobody.
    if (status.st_uid != 0 && status.st_uid != ::geteuid() && !is_in_proc(folder))
      strangers.insert(status.st_uid);
    std::string target(PATH_MAX, '\0');
    target.resize(std::max<ssize_t>(::readlinkat(part.get(), "", target.data(), target.size()), 0));
    if (target.starts_with('/')) folder = open_part(AT_FDCWD, "/");
    add_parts(target, parts);
  }
  return fail_errno("cannot open it", parts.empty() ? EISDIR : ELOOP);
}

}  // namespace pillion::os
