#include "state/own_files.hpp"

#include <fcntl.h>

#include "base/file.hpp"
#include "config/project.hpp"
#include "os/path_watch.hpp"
#include "os/socket.hpp"

namespace pillion::state {

Result<Fd> open_control_socket(const std::string& path) {
  std::ignore = make_private_directories(parent_directory(path));
  if (os::connect_unix(path)) return fail("another Pillion is listening on {}", path);
  return os::listen_unix(path, 0600);
}

Result<> put_up_signpost(const std::string& path, const std::string& socket) {
  if (::access(path.c_str(), F_OK) == 0 && os::connect_unix(path)) return fail("{} is taken", path);
  if (make_private_directories(parent_directory(path))) ::unlink(path.c_str());
  if (::symlink(socket.c_str(), path.c_str()) != 0) return fail_errno(path);
  return {};
}

OwnFiles::OwnFiles(const config::Config& config, std::shared_ptr<Directory> state_dir)
    : state_dir_(std::move(state_dir)),
      socket_(config.socket),
      socket_identity_(file_identity(socket_)),
      signpost_(socket_.empty() ? "" : config.signpost),
      file_(config.file),
      register_entry_(link_target(config.register_entry).empty() ? "" : config.register_entry) {}

OwnFiles::Report OwnFiles::repair() {
  // First, so that nothing can go unseen between the look and the watch.
  if (const Result<> watched = watch(); !watched) report_.watch_error = watched.error();
  for (const auto step : {&OwnFiles::repair_state_dir, &OwnFiles::repair_socket, &OwnFiles::repair_signpost,
                          &OwnFiles::repair_register}) {
    const Result<> repaired = (this->*step)();
    if (repaired) continue;
    if (!report_.error) report_.error = repaired.error();
    if (state_dir_ && !state_dir_->is_held()) break;
  }
  return std::exchange(report_, {});
}

Result<> OwnFiles::watch() {
  if (!watch_) {
    auto opened = os::open_path_watch();
    if (!opened) return std::unexpected(opened.error());
    report_.watch.reset(::fcntl(opened->get(), F_DUPFD_CLOEXEC, 0));
    if (!report_.watch) return fail_errno("inotify");
    watch_ = std::move(*opened);
  }
  std::vector<std::string> paths = state_dir_ ? state_dir_->lasting_files() : std::vector<std::string>();
  if (state_dir_) paths.push_back(state_dir_->checkpoint_file());
  paths.insert(paths.end(), {socket_, signpost_, register_entry_});
  for (const std::string& path : paths) {
    if (Result<> watched = path.empty() ? Result<>() : os::watch_path(watch_, path); !watched) return watched;
  }
  return {};
}

Result<> OwnFiles::repair_state_dir() {
  if (!state_dir_) return {};
  Result<> repaired = state_dir_->repair();
  if (state_dir_->take_repair()) {
    report_.state_lost = true;
    remade(state_dir_->path());
  }
  return repaired;
}

Result<> OwnFiles::repair_socket() {
  if (socket_.empty() || file_identity(socket_) == socket_identity_) return {};
  auto listener = open_control_socket(socket_);
  if (!listener) return std::unexpected(listener.error());
  std::string identity = file_identity(socket_);
  if (identity.empty()) return fail_errno(socket_, ENOENT);
  report_.socket = std::move(*listener);
  socket_identity_ = std::move(identity);
  remade(socket_);
  return {};
}

bool OwnFiles::signpost_stands() const { return link_target(signpost_) == socket_; }

Result<> OwnFiles::repair_signpost() {
  if (signpost_.empty() || signpost_stands()) return {};
  const Result<> put = put_up_signpost(signpost_, socket_);
  if (put) remade(signpost_);
  return put || put.error().code == 0 ? Result<>() : put;
}

Result<> OwnFiles::repair_register() {
  if (register_entry_.empty() || !link_target(register_entry_).empty()) return {};
  config::register_project(file_, register_entry_);
  if (link_target(register_entry_).empty()) return fail("{} cannot be made", register_entry_);
  remade(register_entry_);
  return {};
}

void OwnFiles::remade(const std::string& path) {
  if (report_.remade.empty()) report_.remade = path;
}

void OwnFiles::leave() const {
  if (socket_.empty()) return;
  const std::string identity = file_identity(socket_);
  if (!identity.empty() && identity != socket_identity_) return;
  ::unlink(socket_.c_str());
  if (signpost_stands()) ::unlink(signpost_.c_str());
}

}  // namespace pillion::state
