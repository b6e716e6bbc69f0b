#include "state/overlap_folder.hpp"

#include <filesystem>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "config/paths.hpp"
#include "os/lock.hpp"
#include "os/random.hpp"
#include "state/directory.hpp"
#include "state/snapshot.hpp"

namespace pillion::state {
namespace {

constexpr const char* open_mark = "/overlaps/.open";

std::set<std::string> names_in(const std::string& folder) {
  std::set<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator one(folder, error), end; !error && one != end;
       one.increment(error))
    names.insert(one->path().filename());
  return names;
}

/// These sort as their times do.
std::string id_prefix(WallTime time) { return format("{:020}", time.time_since_epoch() / 1us); }

void remove_tree(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

}  // namespace

OverlapFolder::OverlapFolder(const std::string& state_dir, std::string process)
    : path_(format("{}/overlaps/{}", state_dir, config::path_segment(process))),
      process_(std::move(process)) {}

bool OverlapFolder::is_open(const std::string& state_dir) { return file_exists(state_dir + open_mark); }

void OverlapFolder::set_open(const std::string& state_dir, bool is_open) {
  const std::string mark = state_dir + open_mark;
  is_open ? void(make_private_directories(mark)) : void(::rmdir(mark.c_str()));
}

Result<std::string> OverlapFolder::add(WallTime now) const {
  if (names_in(path_).size() >= most_runs) return fail("{} runs wait in {} already", most_runs, path_);
  return format("{}/{}-{}", path_, id_prefix(now), os::random_hex(4));
}

std::optional<OverlapFolder::Record> OverlapFolder::oldest_ended(WallTime now, const std::string& own) const {
  for (const std::string& id : names_in(path_)) {
    const std::string path = format("{}/{}", path_, id);
    // Until its first save, its Pillion may be about to take the lock.
    const bool has_begun = file_exists(path + "/state.json");
    if ((!has_begun && id > id_prefix(now - 1h)) || !Directory::check_format(path)) continue;
    auto lock = path == own ? Result<Fd>() : os::lock_file(path + "/lock");
    if (!lock) continue;
    if (!has_begun) {
      remove_tree(path);
      continue;
    }
    return Record{id, path, load_snapshot(path + "/state.json", "").processes[process_]["intent"],
                  std::move(*lock)};
  }
  return std::nullopt;
}

std::string OverlapFolder::set_journal_aside(const std::string& id) const {
  std::string aside = format("{}.{}.damaged", path_, id);
  std::ignore = ::rename(Directory::journal_in(format("{}/{}", path_, id)).c_str(), aside.c_str());
  return aside;
}

void OverlapFolder::remove(const std::string& id) const {
  if (!names_in(path_).contains(id)) return;
  const std::string path = format("{}/{}", path_, id);
  // First, so that what a crash leaves of it is no record.
  ::unlink((path + "/state.json").c_str());
  remove_tree(path);
}

}  // namespace pillion::state
