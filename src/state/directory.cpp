#include "state/directory.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "config/paths.hpp"
#include "os/lock.hpp"
#include "os/random.hpp"
#include "state/damage.hpp"

namespace pillion::state {
namespace {

constexpr std::size_t small_file = 4096;

std::unexpected<Error> unusable(const std::string& path, const Error& error) {
  if (error.code == EWOULDBLOCK) return std::unexpected(Directory::taken(path));
  return std::unexpected(Error{"cannot use the state directory: " + error.message, error.code});
}

Result<Fd> make_and_lock(const std::string& path) {
  if (const auto made = make_private_directories(path); !made) return unusable(path, made.error());
  if (const auto known = Directory::check_format(path); !known)
    return known.error().code == ENOTSUP ? std::unexpected(known.error()) : unusable(path, known.error());
  auto lock = os::lock_file(path + "/lock");
  if (!lock) return unusable(path, lock.error());
  return lock;
}

}  // namespace

Result<> Directory::check_format(const std::string& path) {
  const auto text = read_file(path + "/format", small_file);
  if (!text && text.error().code != ENOENT) return std::unexpected(text.error());
  const std::optional<int> version = text ? parse_integer<int>(trim(*text)) : 1;
  if (version >= 1 && version <= format_version) return {};
  const char* advice = version ? "use a newer Pillion or" : "remove its damaged file `format`, or use";
  return std::unexpected(Error{format("the state directory {} is in format \"{}\", and this Pillion knows "
                                      "those up to {}; {} another --state-dir",
                                      path, excerpt(*text, 20), format_version, advice),
                               ENOTSUP});
}

Error Directory::taken(const std::string& path) {
  return {"another Pillion is using the state directory " + path, EWOULDBLOCK};
}

Result<Directory> Directory::open(const std::string& path) {
  auto lock = make_and_lock(path);
  if (!lock) return std::unexpected(lock.error());
  if (base_name(path) == config::own_folder) {
    if (const auto moved = move_state_into(path); !moved) return unusable(path, moved.error());
  }
  Directory opened(path, std::move(*lock));

  std::ignore = opened.mark_format();  // A full disk does no harm yet.
  return opened;
}

Result<> Directory::mark_format() {
  if (small_files_.contains(format_file())) return {};
  const std::string text = format("{}\n", format_version);
  if (read_file(format_file(), small_file) != text) {
    if (Result<> written = replace_file(format_file(), text); !written) return written;
  }
  small_files_[format_file()] = text;
  return {};
}

Directory::Directory(std::string path, Fd lock)
    : path_(std::move(path)),
      first_lock_(std::move(lock)),
      first_identity_(os::lock_identity(lock_file())),
      lock_name_(name_of_lock(first_identity_)),
      held_identity_(first_identity_) {
  // A signature begins with the name of the very file that it is in, so in a copy it counts for nothing.
  const std::string signature = read_file(lock_file(), 4 * small_file).value_or("");
  if (signature.starts_with(lock_name_ + '\n')) earlier_lock_name_ = signature.substr(lock_name_.size() + 1);
}

std::string Directory::name_of_lock(const std::string& identity) const {
  return format("{} {}", path_, identity);
}

std::string Directory::client_id() {
  std::string id(trim(read_file(client_id_file(), small_file).value_or("")));
  const bool is_new = id.empty() || printable(id) != id;
  if (is_new && file_exists(client_id_file()))
    set_aside(client_id_file(), client_id_file() + " is damaged", "this worker has a new client id");
  if (is_new) id = os::random_hex(16);
  // An id that is not kept still serves this run.
  if (!is_new || replace_file(client_id_file(), id + '\n')) small_files_[client_id_file()] = id + '\n';
  return id;
}

bool Directory::is_held() const {
  return !held_identity_.empty() && os::lock_identity(lock_file()) == held_identity_;
}

Result<> Directory::hold() {
  if (is_held()) return {};
  const bool is_back = !first_identity_.empty() && os::lock_identity(lock_file()) == first_identity_;
  // The signature must go before the lock does, wherever its file is now.
  if (later_lock_ && ::ftruncate(later_lock_.get(), 0) != 0) std::ignore = later_lock_.release();
  later_lock_.reset();
  held_identity_.clear();
  if (!is_back) {
    auto lock = make_and_lock(path_);
    if (!lock) return std::unexpected(lock.error());
    later_lock_ = std::move(*lock);
  }
  must_sign_lock_ = !is_back;
  repaired_ = true;
  held_identity_ = os::lock_identity(lock_file());
  return {};
}

Result<> Directory::repair() {
  if (Result<> held = hold(); !held) return held;
  if (must_sign_lock_) {
    // The children are tagged for the first lock. This tells the next Pillion so.
    const std::string signature = format("{}\n{}", name_of_lock(held_identity_), lock_name_);
    const int lock = later_lock_.get();
    if (::ftruncate(lock, 0) != 0 ||
        ::pwrite(lock, signature.data(), signature.size(), 0) != std::ssize(signature))
      return fail_errno(lock_file());
    must_sign_lock_ = false;
  }
  for (const auto& [file, text] : small_files_) {
    if (file_exists(file)) continue;
    if (Result<> written = replace_file(file, text); !written) return written;
    repaired_ = true;
  }
  return {};
}

}  // namespace pillion::state
