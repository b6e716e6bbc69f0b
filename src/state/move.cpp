#include <algorithm>
#include <filesystem>

#include "base/file.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "os/lock.hpp"
#include "state/directory.hpp"

namespace pillion::state {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> entries_in(const fs::path& directory) {
  if (!fs::is_directory(directory)) return {};
  return {fs::directory_iterator(directory), fs::directory_iterator()};
}

bool is_journal_file(const fs::path& file) {
  return (file.extension() == ".log" || file.extension() == ".end") && file.stem().native().size() == 20 &&
         parse_integer<std::uint64_t>(file.stem().native());
}

bool is_state_file(const fs::path& file) {
  if (!file.filename().native().starts_with("state.json") || !fs::is_regular_file(file)) return false;
  const auto state = json::parse(read_file(file, std::size_t{256} << 20U).value_or(""));
  return state && state->IsObject() && state->MemberCount() == 2 && json::string_at(*state, "worker") &&
         json::find(*state, "processes") != nullptr;
}

bool is_client_id(const fs::path& file) {
  if (file.filename() != "client-id") return false;
  const std::string id = read_file(file, 64).value_or("");
  return id.size() == 33 && id.find_first_not_of("0123456789abcdef") == 32;
}

/// The `format` file is moved last, so that its place says whether the move is complete.
void move_files(const fs::path& shared, const fs::path& folder) {
  const bool had_journal = fs::is_directory(shared / "journal");
  if (had_journal && fs::is_empty(shared / "journal")) fs::create_directory(folder / "journal", folder);
  for (const fs::path& process : entries_in(shared / "journal")) {
    if (std::ranges::none_of(entries_in(process), is_journal_file)) continue;
    fs::create_directory(folder / "journal", folder);
    fs::rename(process, folder / "journal" / process.filename());
  }
  for (const fs::path& file : entries_in(shared)) {
    if (is_state_file(file) || is_client_id(file)) fs::rename(file, folder / file.filename());
  }
  const auto is_moved = [](const fs::path& file) { return file.filename() != "lock"; };
  if (std::ranges::none_of(entries_in(folder), is_moved)) return;  // The two small files are the program's.
  if (had_journal && fs::is_empty(shared / "journal")) fs::remove(shared / "journal");
  if (fs::is_socket(shared / "pillion.sock")) fs::remove(shared / "pillion.sock");
  fs::rename(shared / "format", folder / "format");
  if (fs::is_empty(shared / "lock")) fs::remove(shared / "lock");
}

}  // namespace

Result<> move_state_into(const std::string& folder) {
  const std::string shared = parent_directory(folder);
  if (file_exists(folder + "/format") || !file_exists(shared + "/lock")) return {};
  if (read_file(shared + "/format", 16).value_or("") != "1\n") return {};
  const auto lock = os::lock_file(shared + "/lock");
  if (!lock) return std::unexpected(lock.error());
  try {
    move_files(shared, folder);
    return {};
  } catch (const fs::filesystem_error& error) {
    return fail_errno(format("cannot move {} into {}", error.path1().native(), folder), error.code().value());
  }
}

}  // namespace pillion::state
