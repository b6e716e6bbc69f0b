#include "state/checkpoint_file.hpp"

#include <fcntl.h>

#include <mutex>
#include <ranges>

#include "base/backoff.hpp"
#include "base/fd.hpp"
#include "base/log.hpp"
#include "state/snapshot.hpp"

namespace pillion::state {
namespace {

constexpr Duration progress_delay = 1s;
constexpr Duration disk_timeout = 5s;
constexpr std::size_t least_room_for_changes = std::size_t{64} << 10U;

Result<> append_and_sync(const std::string& path, std::string_view line) {
  const Fd file(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW));
  if (!file || !write_all(file.get(), line) || ::fdatasync(file.get()) != 0) return fail_errno(path);
  return {};
}

}  // namespace

/// Shared with the disk's thread, which writes whatever is here when its job begins.
struct CheckpointFile::Writer {
  std::pair<std::uint64_t, Result<>> write() {
    if (!file_exists(path) || !file_exists(changes_beside(path))) room_for_changes = 0;
    std::unique_lock lock(mutex);
    is_queued = false;
    const std::uint64_t save = saves;
    if (changed.empty() && room_for_changes > 0 && !rewrite_asked) return {save, {}};
    const std::size_t room = std::exchange(room_for_changes, 0);  // None is left if this write fails.
    std::string text = Snapshot{all.worker, all.epoch, std::exchange(changed, {})}.encode();
    const bool is_whole = std::exchange(rewrite_asked, false) || text.size() > room;
    if (is_whole) {
      ++all.epoch;
      text = all.encode();
    }
    lock.unlock();

    Result<> written = guard ? guard() : Result<>();
    if (written) written = is_whole ? replace(text) : append_and_sync(changes_beside(path), text);
    if (written)
      room_for_changes = is_whole ? std::max(text.size(), least_room_for_changes) : room - text.size();
    if (!written && !is_whole) return write();
    return {save, std::move(written)};
  }

  Result<> replace(std::string_view text) const {
    // The file of changes is made first, so that the sync of the folder covers it, and emptied last.
    const std::string changes_path = changes_beside(path);
    const Fd changes(::open(changes_path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
    if (!changes) return fail_errno(changes_path);
    if (Result<> replaced = replace_file(path, text); !replaced) return replaced;
    return ::ftruncate(changes.get(), 0) == 0 ? Result<>() : fail_errno(changes_path);
  }

  std::string path;
  WriteGuard guard;
  std::size_t room_for_changes = 0;  ///< Once they are as large as the whole, that is written again.

  std::mutex mutex;
  Snapshot all;
  decltype(Snapshot::processes) changed;
  std::uint64_t saves = 0;
  bool is_queued = false;
  bool rewrite_asked = false;
};

CheckpointFile::CheckpointFile(Scheduler& scheduler, Executor& disk, std::string path,
                               const std::string& worker, WriteGuard guard)
    : scheduler_(scheduler),
      disk_(disk),
      writer_(std::make_shared<Writer>()),
      later_(scheduler, [this] { write(); }),
      stalled_(scheduler,
               [this] { answer(writer_->saves, fail("{}: the disk does not answer", writer_->path)); }) {
  writer_->all = load_snapshot(path, worker);
  writer_->path = std::move(path);
  writer_->guard = std::move(guard);
}

std::vector<std::string> CheckpointFile::names() const {
  const auto names = std::views::keys(writer_->all.processes);
  return {names.begin(), names.end()};
}

std::shared_ptr<Checkpoint> CheckpointFile::open(const std::string& name) {
  const auto found = writer_->all.processes.find(name);
  auto checkpoint = std::make_shared<Checkpoint>();
  const auto keeper = [this, name, weak = std::weak_ptr(checkpoint)](
                          const std::string& section, const std::string& text, Checkpoint::When when) {
    {
      const std::scoped_lock lock(writer_->mutex);
      writer_->changed[name][section] = text;
      writer_->all.apply(name, section, text);
      ++writer_->saves;
    }
    if (when == Checkpoint::When::now) {
      wait_for_write([weak](const Result<>& result) {
        if (const auto waiting = weak.lock()) waiting->settle(result);
      });
    } else if (when == Checkpoint::When::soon) {
      write();
    } else if (!later_.pending()) {
      later_.after(progress_delay);
    }
  };
  *checkpoint = Checkpoint(found == writer_->all.processes.end() ? Sections() : found->second, keeper);
  return checkpoint;
}

void CheckpointFile::flush(std::function<void()> done) {
  if (writer_->saves == 0) return done();
  wait_for_write([this, done = std::move(done)](const Result<>& result) {
    // There is no later chance, so a failure that may pass gets a few more. A disk that hangs has no code.
    if (!result && result.error().code != 0 && failures_ < 5) return flush(done);
    done();
  });
}

void CheckpointFile::restore(bool may_be_stale) {
  if (may_be_stale) {
    const std::scoped_lock lock(writer_->mutex);
    writer_->rewrite_asked = true;
    if (writer_->all.processes.empty()) return;
    ++writer_->saves;
  }
  if (may_be_stale || (writer_->saves > 0 && failures_ == 0)) write();
}

void CheckpointFile::wait_for_write(Written written) {
  write();
  stalled_.at(waiters_.empty() ? scheduler_.now() + disk_timeout : waiters_.front().deadline);
  waiters_.push_back({writer_->saves, scheduler_.now() + disk_timeout, std::move(written)});
}

void CheckpointFile::write() {
  later_.after(progress_delay);  // In case there is no memory for the job.
  const std::scoped_lock lock(writer_->mutex);
  if (!writer_->is_queued) {
    disk_.ask([writer = writer_] { return writer->write(); },
              [this](const auto& outcome) { on_written(outcome.first, outcome.second); });
  }
  writer_->is_queued = true;
  later_.cancel();
}

void CheckpointFile::on_written(std::uint64_t save, const Result<>& result) {
  if (result) {
    failures_ = 0;
    failure_.recovered();
  } else {
    later_.after(backoff_delay(100ms, 10s, failures_++, scheduler_.chance()));
    if (failure_.is_news(result.error().code, scheduler_.now()))
      log::warning("cannot save the state of the processes: {}; Pillion will try again",
                   result.error().message);
  }
  answer(save, result);
}

void CheckpointFile::answer(std::uint64_t upto, const Result<>& result) {
  // Those who begin to wait during the answers wait for another write.
  for (std::size_t left = waiters_.size(); left > 0 && waiters_.front().save <= upto; --left) {
    const Written written = std::move(waiters_.front().written);
    waiters_.pop_front();
    written(result);
  }
  stalled_.at(waiters_.empty() ? std::nullopt : std::optional(waiters_.front().deadline));
}

}  // namespace pillion::state
