#include "app/state_dir.hpp"

#include "app/state_move.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "config/paths.hpp"
#include "os/lock.hpp"
#include "os/random.hpp"

namespace pillion::app {
namespace {

constexpr std::size_t small_file = 4096;

}  // namespace

Result<> StateDir::check_format(const std::string& path) {
  const auto text = read_file(path + "/format", small_file);
  if (!text && text.error().code != ENOENT) return std::unexpected(text.error());
  if (!text || parse_integer<int>(trim(*text)) == format_version) return {};
  return std::unexpected(
      Error{format("the state directory {} is in format \"{}\", and this Pillion knows only format {}; "
                   "use a newer Pillion or another --state-dir",
                   path, excerpt(*text, 20), format_version),
            ENOTSUP});
}

Result<StateDir> StateDir::open(const std::string& path) {
  const auto unusable = [](const Error& error) {
    return std::unexpected(Error{"cannot use the state directory: " + error.message, error.code});
  };
  if (const auto made = make_private_directories(path); !made) return unusable(made.error());
  if (const auto known = check_format(path); !known) {
    return known.error().code == ENOTSUP ? std::unexpected(known.error()) : unusable(known.error());
  }

  auto lock = os::lock_file(path + "/lock");
  if (lock && base_name(path) == config::own_folder) {
    if (const auto moved = move_state_into(path); !moved) lock = std::unexpected(moved.error());
  }
  if (!lock && lock.error().code == EWOULDBLOCK) {
    return std::unexpected(Error{"another Pillion is using the state directory " + path, EWOULDBLOCK});
  }
  if (!lock) return unusable(lock.error());

  // A directory with no such file is read as the first format, so a full disk here does no harm.
  const std::string format_file = path + "/format";
  if (::access(format_file.c_str(), F_OK) != 0) {
    std::ignore = replace_file(format_file, format("{}\n", format_version));
  }
  return StateDir(path, std::move(*lock));
}

std::string StateDir::client_id() const {
  const std::string file = path_ + "/client-id";
  std::string id(trim(read_file(file, small_file).value_or("")));
  if (!id.empty()) return printable(id);
  id = os::random_hex(16);
  std::ignore = replace_file(file, id + '\n');  // An id that is not kept still serves this run.
  return id;
}

}  // namespace pillion::app
