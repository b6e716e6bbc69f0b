#pragma once

#include <doctest/doctest.h>
#include <fcntl.h>

#include <array>
#include <future>
#include <map>
#include <string>

#include "base/file.hpp"
#include "logs/store.hpp"
#include "os/worker.hpp"
#include "support/captured_log.hpp"
#include "support/run_until.hpp"
#include "support/temp_dir.hpp"

namespace pillion::logs {

using Numbered = std::map<LineNumber, std::string>;

/// Line `number` says its own number, in a record of 100 bytes.
inline std::string message_for(LineNumber number) { return format("line {:057}", number); }

inline Numbered numbered(LineNumber first, LineNumber end) {
  Numbered lines;
  for (LineNumber number = first; number < end; ++number) lines[number] = message_for(number);
  return lines;
}

inline Numbered operator+(Numbered left, Numbered right) {
  left.merge(right);
  return left;
}

inline void add_lines(Log& log, std::uint64_t count, WallTime time = {}) {
  Batch batch;
  batch.begin(time, Source::out);
  for (std::uint64_t index = 0; index < count; ++index) batch.add(message_for(log.end() + index));
  log.append(batch.records(), count);
}

/// Every line from `from` on, read as Core's client does.
inline Numbered read_all(os::Loop& loop, Lines& lines, LineNumber from = 0, std::size_t max_bytes = 3000) {
  Numbered found;
  bool changed = false;
  const auto reader = lines.open_reader();
  const Subscription subscription = lines.changed.subscribe([&] { changed = true; });
  while (true) {
    Excerpt excerpt = reader->read(from, max_bytes);
    from = excerpt.first;
    if (from == lines.end()) return found;
    changed = false;
    if (excerpt.records.empty()) REQUIRE(test::run_until(loop, [&] { return changed; }));
    while (!excerpt.records.empty()) found[from++] = Record::take(excerpt.records).message;
  }
}

/// Both ends are non-blocking.
struct TestPipe {
  TestPipe() {
    std::array<int, 2> ends{};
    REQUIRE(::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0);
    reading.reset(ends[0]);
    writing.reset(ends[1]);
  }

  void write(std::string_view bytes) const { REQUIRE(write_all(writing.get(), bytes)); }

  Fd reading;
  Fd writing;
};

/// A Store on the real loop, which can be opened again as after a restart.
struct StoreRig {
  void open(Store::Policy policy) {
    readers.clear();
    store.reset();
    auto opened = Store::open(loop, disk, std::move(policy));
    REQUIRE(opened);
    store = std::move(*opened);
  }

  /// With this bound a segment closes at 4,096 bytes.
  void open_journal(std::uint64_t bound = 1U << 20U) {
    open({.journal_dir = dir.path(), .shipped = true, .disk_bound = bound});
  }

  void flush() {
    bool done = false;
    store->flush([&] { done = true; });
    REQUIRE(test::run_until(loop, [&] { return done; }));
  }

  void write(const std::string& name, std::uint64_t count, WallTime time = {}) {
    add_lines(store->log(name), count, time);
    flush();
  }

  /// A Reader that stays open, as Core's does.
  Reader& reader(const std::string& name) {
    auto& held = readers[name];
    if (!held) held = store->log(name).open_reader();
    return *held;
  }

  Numbered lines(const std::string& name) { return read_all(loop, store->log(name)); }

  /// Holds up the disk's thread for as long as the result is kept.
  std::promise<void> stall_disk() {
    std::promise<void> stall;
    disk.run([over = stall.get_future().share()] { over.wait(); }, {});
    return stall;
  }

  test::CapturedLog said;
  test::TempDir dir;
  os::Loop loop;
  os::Worker disk{loop};
  std::unique_ptr<Store> store;
  std::map<std::string, std::unique_ptr<Reader>> readers;
};

}  // namespace pillion::logs
