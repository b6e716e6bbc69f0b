#pragma once

#include <algorithm>
#include <deque>
#include <limits>
#include <string>
#include <vector>

#include "base/scheduler.hpp"
#include "logs/output.hpp"
#include "state/checkpoint.hpp"
#include "support/borrowed_reader.hpp"

namespace pillion::test {

/// The lines and the checkpoint of one process, on a disk that takes its time and forgets in a crash.
class FakeJournal : public logs::Output, public logs::Lines, public logs::Reader {
 public:
  explicit FakeJournal(Scheduler& scheduler)
      : flush_(scheduler, [this] { flush(); }), loaded_(scheduler, [this] { changed.notify(); }) {}

  Duration latency = 2ms;
  std::size_t capacity = std::numeric_limits<std::size_t>::max();  ///< In lines. The oldest are dropped.
  bool saves_fail = false;
  bool cold = false;  ///< The next read has to wait for the disk.
  std::uint64_t newest_limit = 0;
  state::Sections saved;

  void add(std::string_view message, logs::Source source = logs::Source::out) {
    records_.push_back(pillion::format("2027-01-15T08:00:00.000000Z {} F {}\n",
                                       source == logs::Source::out ? "stdout" : "stderr", message));
    if (end() - oldest_ > capacity) oldest_ = end() - capacity;
    flush_later();
    changed.notify();
  }

  logs::LineNumber released() const { return released_; }

  /// Of the saves on their way to the disk only the first few arrive, with the lines before the next one.
  void crash(std::size_t saves_written = 0) {
    for (; saves_written > 0 && !writes_.empty(); --saves_written) write_next();
    if (!writes_.empty()) safe_end_ = writes_.front().lines_before;
    writes_.clear();
    records_.resize(safe_end_);
    oldest_ = std::min(oldest_, end());
    released_ = std::min(released_, end());
  }

  /// As when there is no state directory.
  void wipe() {
    safe_end_ = 0;
    writes_.clear();
    saved.clear();
    crash();
  }

  void flush() {
    while (!writes_.empty()) {
      const Write write = write_next();
      const auto waiting = write.when == state::Checkpoint::When::now ? checkpoint_.lock() : nullptr;
      if (waiting) waiting->settle(saves_fail ? Result<>(fail("no space left on device")) : Result<>());
    }
    safe_end_ = end();
    oldest_ = std::max(oldest_, released_);
  }

  std::shared_ptr<state::Checkpoint> open_checkpoint() {
    const auto keeper = [this](const std::string& section, const std::string& text,
                               state::Checkpoint::When when) {
      writes_.push_back({section, text, when, end()});
      flush_later();
    };
    auto opened = std::make_shared<state::Checkpoint>(saved, keeper);
    checkpoint_ = opened;
    return opened;
  }

  bool wants(logs::Source /*source*/) const override { return true; }
  bool ships_streams_alike() const override { return true; }
  std::unique_ptr<logs::Tap> tap(Fd /*from*/, logs::Source /*source*/, std::string_view /*label*/) override {
    return nullptr;
  }
  void note(logs::Source source, std::string_view text) override {
    add(pillion::format("{}{}", logs::note_prefix, text), source);
  }
  logs::Lines& lines() override { return *this; }

  logs::LineNumber end() const override { return records_.size(); }
  std::unique_ptr<logs::Reader> open_reader() override { return std::make_unique<BorrowedReader>(*this); }
  logs::Excerpt read(logs::LineNumber from, std::size_t /*max_bytes*/) override {
    if (std::exchange(cold, false)) loaded_.after(latency);
    if (loaded_.pending()) return {from};
    for (from = std::max(from, oldest_); from < end() && records_[from].empty();) ++from;
    return {from, from < end() ? std::string_view(records_[from]) : ""};
  }
  void release(logs::LineNumber upto) override { released_ = std::max(released_, upto); }
  void keep_only_newest(std::uint64_t bytes) override { newest_limit = bytes; }
  void skip_to(logs::LineNumber number) override { records_.resize(std::max(end(), number)); }

 private:
  struct Write {
    std::string section;
    std::string text;
    state::Checkpoint::When when;
    logs::LineNumber lines_before;
  };

  void flush_later() {
    if (!flush_.pending()) flush_.after(latency);
  }

  Write write_next() {
    Write write = std::move(writes_.front());
    writes_.pop_front();
    safe_end_ = write.lines_before;
    if (!saves_fail) saved[write.section] = write.text;
    return write;
  }

  std::vector<std::string> records_;  ///< Empty where a number was skipped.
  logs::LineNumber oldest_ = 0;
  logs::LineNumber released_ = 0;
  logs::LineNumber safe_end_ = 0;
  std::weak_ptr<state::Checkpoint> checkpoint_;
  std::deque<Write> writes_;
  Timer flush_;
  Timer loaded_;
};

}  // namespace pillion::test
