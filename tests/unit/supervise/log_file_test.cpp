#include "logs/log_file.hpp"

#include <doctest/doctest.h>

#include "base/file.hpp"
#include "support/captured_log.hpp"
#include "support/fake_disk.hpp"
#include "support/fake_scheduler.hpp"
#include "support/temp_dir.hpp"

namespace pillion::logs {
namespace {

struct FileRig {
  std::string text_of(const std::string& name) const {
    return read_file(dir / name, SIZE_MAX).value_or("(none)");
  }

  void write(std::string_view bytes) {
    files.open(settings)->write(bytes);
    clock.advance(10ms);
  }

  test::CapturedLog log;
  test::TempDir dir;
  test::FakeScheduler clock;
  std::vector<test::FakeDisk*> disks;
  LogFiles files{clock, [this] {
                   auto disk = std::make_unique<test::FakeDisk>(clock);
                   disks.push_back(disk.get());
                   return disk;
                 }};
  config::OutputFile settings{.path = dir / "log", .max_size = {4}, .backups = 2};
};

}  // namespace

TEST_CASE_FIXTURE(FileRig, "a log file exists before its first line, and is rotated between lines") {
  write("");
  CHECK(text_of("log").empty());
  write("first\n1\n2\n3\nlo");
  write("ng\n4\n");
  CHECK(text_of("log") == "4\n");
  CHECK(text_of("log.1") == "3\nlong\n");
  CHECK(text_of("log.2") == "1\n2\n");
  CHECK(text_of("log.3") == "(none)");
  CHECK(clock.idle());
}

TEST_CASE_FIXTURE(FileRig, "a log file's limits may be 0, and hold for output with no newline") {
  SUBCASE("no backups") {
    settings.backups = 0;
    write("first\n1\n");
    CHECK(text_of("log") == "1\n");
    CHECK(text_of("log.1") == "(none)");
  }
  SUBCASE("no size") {
    settings.max_size = {0};
    write("first\n1\n");
    CHECK(text_of("log") == "first\n1\n");
  }
  SUBCASE("no newline") {
    write(std::string(100'000, 'x'));
    CHECK(text_of("log.1").size() == 4 + 65536);
    CHECK(text_of("log").size() == 100'000 - 4 - 65536);
  }
}

TEST_CASE_FIXTURE(
    FileRig, "a log file that is moved away is begun anew, and one that cannot be written says so once") {
  const auto file = files.open(settings);
  write("1\n");
  std::filesystem::rename(dir / "log", dir / "old");
  std::filesystem::create_directory(dir / "log");
  write("2\n");
  write("3\n");
  CHECK(log.count("may miss output: cannot open it") == 1);
  std::filesystem::remove(dir / "log");
  write("4\n");
  CHECK(log.count("is written again") == 1);
  CHECK(text_of("old") == "1\n");
  CHECK(text_of("log") == "4\n");
}

TEST_CASE_FIXTURE(FileRig, "a slow log file holds its pipes back, and a stuck one holds back nothing") {
  settings.max_size = {0};
  const auto file = files.open(settings);
  disks[0]->latency = 1min;
  clock.settle();
  const std::string piece(LogFile::pause_size, 'x');
  file->write(piece);
  CHECK_FALSE(file->gate.is_open());

  files.open({.path = dir / "other"})->write("on\n");
  bool is_flushed = false;
  files.flush([&] { is_flushed = true; });
  clock.advance(1s);
  CHECK(text_of("other") == "on\n");
  CHECK_FALSE(is_flushed);

  clock.advance(LogFile::patience);
  CHECK(is_flushed);
  for (std::size_t size = 0; size < LogFile::drop_size; size += piece.size()) file->write(piece);
  CHECK(file->gate.is_open());
  disks[0]->latency = 1ms;
  clock.advance(1min);
  CHECK(text_of("log").size() == LogFile::drop_size);
  CHECK(log.count(format("missed {} bytes", piece.size())) == 1);
}

}  // namespace pillion::logs
