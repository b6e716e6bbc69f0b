#include "state/checkpoint_file.hpp"

#include <doctest/doctest.h>

#include <filesystem>

#include "support/captured_log.hpp"
#include "support/fake_disk.hpp"
#include "support/fake_scheduler.hpp"
#include "support/temp_dir.hpp"

namespace pillion::state {
namespace {

struct FileRig {
  Result<> save(Checkpoint& checkpoint, const std::string& text) {
    checkpoint.save("core", text);
    REQUIRE(checkpoint.is_saving());
    clock.advance(disk.latency);
    REQUIRE_FALSE(checkpoint.is_saving());
    return checkpoint.outcome();
  }

  std::string recalled(const std::string& name, const std::string& worker = "here") {
    return CheckpointFile(clock, disk, path, worker).open(name)->recall("core");
  }

  test::CapturedLog log;
  test::TempDir dir;
  std::string path = dir / "state.json";
  test::FakeScheduler clock;
  test::FakeDisk disk{clock};
};

}  // namespace

TEST_CASE_FIXTURE(FileRig, "what was saved is recalled by the next Pillion, with the progress before it") {
  CheckpointFile file(clock, disk, path, "here");
  const auto job = file.open("job");
  CHECK(save(*job, "{}"));
  file.open("lazy")->save("core", R"({"cursor":7})", Checkpoint::When::sometime);
  CHECK(save(*job, R"({"runId":1788012345678901234})"));
  CHECK(recalled("job") == R"({"runId":1788012345678901234})");
  CHECK(recalled("lazy") == R"({"cursor":7})");
  CHECK(recalled("other").empty());
}

TEST_CASE_FIXTURE(FileRig, "a section that this release does not know is kept") {
  dir.write("state.json", R"({"worker":"here","epoch":1,"processes":{"job":{"later":{"a":[1,"b"]}}}})");
  CheckpointFile file(clock, disk, path, "here");
  CHECK(save(*file.open("job"), "{}"));
  CHECK(CheckpointFile(clock, disk, path, "here").open("job")->recall("later") == R"({"a":[1,"b"]})");
}

TEST_CASE_FIXTURE(FileRig, "a save that cannot be written says so, and leaves the last file whole") {
  CHECK(save(*CheckpointFile(clock, disk, path, "here").open("job"), "{}"));
  CheckpointFile file(clock, disk, path, "here");
  std::filesystem::create_directory(path + ".new");
  CHECK_FALSE(save(*file.open("job"), R"({"a":1})"));
  CHECK(recalled("job") == "{}");
}

TEST_CASE_FIXTURE(FileRig, "a write that fails is said once and tried again") {
  CheckpointFile file(clock, disk, path, "here");
  const auto job = file.open("job");
  std::filesystem::create_directory(path + ".new");
  CHECK_FALSE(save(*job, "1"));
  CHECK_FALSE(save(*job, "2"));
  std::filesystem::remove(path + ".new");
  clock.advance(1s);
  CHECK(recalled("job") == "2");
  CHECK(log.count("cannot save") == 1);
}

TEST_CASE_FIXTURE(FileRig, "the bytes written follow the change, and the files follow the present set") {
  CheckpointFile file(clock, disk, path, "here");
  const std::string text = format(R"({{"filler":"{}"}})", std::string(200, 'x'));
  std::uintmax_t written = 0;
  std::string identity;
  for (int number = 0; number < 2000; ++number) {
    REQUIRE(save(*file.open(std::to_string(number)), text));
    if (identity != file_identity(path)) written += std::filesystem::file_size(path);
    identity = file_identity(path);
  }
  CHECK(written < 2 * std::filesystem::file_size(path));
  for (int number = 1; number < 2000; ++number) file.open(std::to_string(number))->save("core", "");
  clock.advance(1s);
  CHECK(CheckpointFile(clock, disk, path, "here").names() == std::vector<std::string>{"0"});
}

TEST_CASE_FIXTURE(FileRig, "a crash at any byte of a change costs that change alone, without a word") {
  CheckpointFile file(clock, disk, path, "here");
  const auto job = file.open("job");
  for (const char* text : {"1", "2", "3"}) REQUIRE(save(*job, text));
  const std::string changes = read_file(path + ".changes", 4096).value();
  for (std::size_t size = 0; size <= changes.size(); ++size) {
    dir.write("state.json.changes", changes.substr(0, size));
    CHECK(recalled("job") == std::to_string(1 + std::ranges::count(changes.substr(0, size), '\n')));
  }
  CHECK(log.lines().empty());
}

TEST_CASE_FIXTURE(FileRig, "changes that a crash left beside a newer whole file count for nothing") {
  dir.write("state.json", R"({"worker":"here","epoch":3,"processes":{"job":{"core":"new"}}})");
  dir.write("state.json.changes", R"({"worker":"here","epoch":2,"processes":{"job":{"core":"old"}}})"
                                  "\n");
  CHECK(recalled("job") == R"("new")");
}

TEST_CASE_FIXTURE(FileRig, "a worker never takes up another's runs, and finds its own again") {
  for (const std::string worker : {"here", "there"}) {
    CheckpointFile file(clock, disk, path, worker);
    const auto job = file.open("job");
    CHECK(job->recall("core").empty());
    CHECK(save(*job, "0"));
    CHECK(save(*job, format("\"{}\"", worker)));
  }
  CHECK(log.count("last used by the worker") == 1);
  CHECK(recalled("job", "") == R"("there")");
  CHECK(recalled("job", "here") == R"("here")");
}

TEST_CASE_FIXTURE(FileRig, "a damaged file is named and kept, each under a name of its own") {
  for (const std::string& text :
       {std::string(R"({"processes": {"job)"), std::string(R"({"processes":{"job":7}})"),
        R"({"processes":{"job":{"core":)" + std::string(99999, '[') + std::string(99999, ']') + "}}}"}) {
    dir.write("state.json", text);
    CHECK(recalled("job").empty());
    CHECK(recalled("job").empty());
  }
  CHECK(log.count("state.json is damaged") == 3);
  CHECK(read_file(path + ".damaged", 4096) == R"({"processes": {"job)");
  CHECK(file_exists(path + ".damaged.3"));
}

TEST_CASE_FIXTURE(FileRig, "a damaged change is named and kept, and costs no other") {
  dir.write("state.json", R"({"worker":"here","epoch":3,"processes":{}})");
  dir.write("state.json.changes",
            "garbage\n"
            R"({"worker":"here","epoch":3,"processes":{"job":{"core":1}}})"
            "\n");
  CHECK(recalled("job") == "1");
  CHECK(recalled("job") == "1");
  CHECK(log.count("state.json.changes is damaged") == 1);
  CHECK(file_exists(path + ".changes.damaged"));
}

}  // namespace pillion::state
