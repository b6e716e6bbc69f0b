#include "logs/log_file.hpp"

#include <utility>

#include "base/log.hpp"
#include "logs/memory.hpp"

namespace pillion::logs {

LogFile::LogFile(Scheduler& scheduler, std::unique_ptr<Executor> disk)
    : scheduler_(scheduler),
      send_(scheduler, [this] { run_or_retry(send_, [this] { send(); }); }),
      patience_(scheduler, [this] { give_up_waiting(); }),
      disk_(std::move(disk)) {}

void LogFile::use(const config::OutputFile& file) {
  settings_ = file;
  if (!is_writing_) send_.soon();
}

void LogFile::write(std::string_view bytes) {
  const bool is_full = queue_.size() >= (memory_is_scarce() ? 2 * pause_size : scaled_to_limits(drop_size));
  if (is_full || !had_memory_for([&] { queue_ += bytes; })) dropped_ += bytes.size();
  if (!is_writing_) send_.soon();
  if (queue_.size() >= pause_size && !is_stuck_) gate.close();
}

void LogFile::flush(std::function<void()> done) {
  flushes_.push_back(std::move(done));
  if (is_idle() || is_stuck_) end_flushes();
}

void LogFile::say_unwritten() const {
  const std::uint64_t bytes = dropped_ + queue_.size() + (is_writing_ ? being_written_ : 0);
  if (bytes > 0) log::warning("{} is too slow, and misses up to {} bytes", settings_.path, bytes);
}

void LogFile::send() {
  struct Job {
    config::OutputFile settings;
    std::string bytes{};
    Result<> outcome{};
  };
  const auto job = std::make_shared<Job>(settings_);
  being_written_ = queue_.size();
  job->bytes.swap(queue_);
  try {
    // A job that throws is run again, and must then write nothing twice.
    disk_->run(
        [job, file = file_] { job->outcome = file->append(job->settings, std::exchange(job->bytes, {})); },
        [this, job] { on_written(job->outcome); });
  } catch (const std::bad_alloc&) {
    queue_.swap(job->bytes);
    throw;
  }
  is_writing_ = true;
  patience_.after(patience);
  gate.open();
}

void LogFile::on_written(const Result<>& outcome) {
  is_writing_ = is_stuck_ = false;
  patience_.cancel();
  if (!queue_.empty()) send_.soon();
  had_memory_for([&] {
    if (!outcome && complaint_.is_news(outcome.error().code, scheduler_.now()))
      log::error("{} may miss output: {}", settings_.path, outcome.error().message);
    if (outcome && complaint_.recovered()) log::info("{} is written again", settings_.path);
    if (dropped_ > 0) log::warning("{} missed {} bytes", settings_.path, std::exchange(dropped_, 0));
  });
  if (is_idle()) end_flushes();
}

void LogFile::give_up_waiting() {
  is_stuck_ = true;
  gate.open();
  end_flushes();
  if (complaint_.is_news(ETIMEDOUT, scheduler_.now()))
    log::error("{} may miss output: a write has been stuck for {}", settings_.path,
               format_duration(patience));
}

void LogFile::end_flushes() {
  for (const auto& done : std::exchange(flushes_, {})) done();
}

std::shared_ptr<LogFile> LogFiles::open(const config::OutputFile& file) {
  if (!files_.contains(file.path)) {
    close_unused();
    files_.emplace(file.path, std::make_shared<LogFile>(scheduler_, make_disk_()));
  }
  const std::shared_ptr<LogFile>& found = files_.at(file.path);
  found->use(file);
  return found;
}

void LogFiles::close_unused() {
  std::erase_if(files_,
                [](const auto& entry) { return entry.second.use_count() == 1 && entry.second->is_idle(); });
}

void LogFiles::say_unwritten() const {
  for (const auto& [path, file] : files_) file->say_unwritten();
}

void LogFiles::flush(const std::function<void()>& done) {
  const auto left = std::make_shared<std::size_t>(files_.size() + 1);
  const auto count_down = [left, done] {
    if (--*left == 0) done();
  };
  for (const auto& [path, file] : files_) file->flush(count_down);
  count_down();
}

}  // namespace pillion::logs
