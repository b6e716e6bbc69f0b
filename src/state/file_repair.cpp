#include "state/file_repair.hpp"

#include <future>

#include "base/backoff.hpp"
#include "base/log.hpp"
#include "os/path_watch.hpp"

namespace pillion::state {
namespace {

/// Lets an `rm -r` finish first. It also spares a short command the inotify instance, which is slow to close.
constexpr Duration settle_time = 100ms;

constexpr Duration exit_timeout = 250ms;
constexpr unsigned watch_tries = 4;

}  // namespace

FileRepair::FileRepair(os::Loop& loop, os::Worker& disk, const config::Config& config, Claims& claims)
    : loop_(loop),
      disk_(disk),
      files_(std::make_shared<OwnFiles>(config, claims.state_dir)),
      has_socket_(!config.socket.empty()),
      check_(loop, [this] { check(); }) {
  if (claims.state_name) wake_ups_.emplace(loop, std::move(claims.state_name), [this](Fd) { check_soon(); });
  check_soon();
}

void FileRepair::check_soon() {
  check_again_ = checking_;
  if (!checking_ && !check_.pending()) check_.after(settle_time);
}

void FileRepair::check() {
  check_.after(settle_time);  // In case there is no memory for the job.
  disk_.ask([files = files_] { return files->repair(); },
            [this](OwnFiles::Report report) { on_checked(std::move(report)); });
  check_.cancel();
  checking_ = true;
}

void FileRepair::on_checked(OwnFiles::Report report) {
  checking_ = false;
  const Instant now = loop_.now();
  failures_ = report.error ? failures_ + 1 : 0;
  if (report.error) check_.after(backoff_delay(settle_time, 5s, failures_ - 1, loop_.chance()));
  // What was made again has yet to be watched.
  if (check_again_ || !report.remade.empty()) check_soon();
  if (report.socket && on_new_socket) on_new_socket(std::move(report.socket));
  if (on_state_checked) on_state_checked(report.state_lost);
  note_watch(report);

  if (!report.remade.empty()) {
    // One slow removal may take several repairs.
    if (last_repair_ && now - *last_repair_ >= 1s) removal_.recovered();
    last_repair_ = now;
    if (removal_.is_news(0, now))
      log::warning("files were removed or replaced at {}; Pillion has made its own again", report.remade);
  }
  if (!report.error) {
    failure_.recovered();
    return;
  }
  if (failure_.is_news(report.error->code, now))
    log::warning("cannot restore Pillion's files: {}; it will try again", report.error->message);
}

void FileRepair::note_watch(OwnFiles::Report& report) {
  if (report.watch) {
    watch_.emplace(loop_, std::move(report.watch), [this] {
      os::clear_path_watch(watch_->fd());
      check_soon();
    });
    watch_->want_read(true);
  }
  if (!report.watch_error) return;
  if (++watch_failures_ < watch_tries) check_soon();
  if (watch_failures_ != watch_tries) return;
  log::warning("{}; if Pillion's files are removed, it will notice only at its next write or command",
               report.watch_error->message);
}

void FileRepair::leave() {
  if (!has_socket_) return;
  const auto left = std::make_shared<std::promise<void>>();
  const std::future<void> done = left->get_future();
  disk_.run(
      [files = files_, left] {
        files->leave();
        left->set_value();
      },
      {});
  done.wait_for(exit_timeout);
}

}  // namespace pillion::state
