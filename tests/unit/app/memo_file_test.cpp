#include "app/memo_file.hpp"

#include <doctest/doctest.h>

#include "support/captured_log.hpp"
#include "support/run_until.hpp"
#include "support/temp_dir.hpp"

namespace pillion::app {
namespace {

struct MemoRig {
  Result<> keep(core::MemoKeeper& keeper, const std::string& memo) {
    std::optional<Result<>> kept;
    keeper.keep(memo, [&](const Result<>& result) { kept = result; });
    REQUIRE(test::run_until(loop, [&] { return kept.has_value(); }));
    return *kept;
  }

  std::string recalled(const std::string& name, const std::string& worker = "here") {
    return MemoFile(loop, disk, path, worker).keeper_for(name)->recall();
  }

  test::TempDir dir;
  std::string path = dir / "state.json";
  os::Loop loop;
  os::Worker disk{loop};
};

}  // namespace

TEST_CASE_FIXTURE(MemoRig,
                  "a memo that was kept is recalled by the next Pillion, with the lazy ones before it") {
  MemoFile file(loop, disk, path, "here");
  file.keeper_for("lazy")->keep(R"({"cursor":7})", {});
  CHECK(keep(*file.keeper_for("job"), R"({"runId":1788012345678901234})"));
  CHECK(recalled("job") == R"({"runId":1788012345678901234})");
  CHECK(recalled("lazy") == R"({"cursor":7})");
  CHECK(recalled("other").empty());
}

TEST_CASE_FIXTURE(MemoRig, "a memo that cannot be written says so, and leaves the last file whole") {
  const test::CapturedLog log;
  MemoFile file(loop, disk, path, "here");
  const auto keeper = file.keeper_for("job");
  CHECK(keep(*keeper, "{}"));
  std::filesystem::create_directory(path + ".new");
  CHECK_FALSE(keep(*keeper, R"({"a":1})"));
  CHECK(recalled("job") == "{}");
}

TEST_CASE_FIXTURE(MemoRig, "a write that fails is said once and tried again") {
  const test::CapturedLog log;
  MemoFile file(loop, disk, path, "here");
  const auto keeper = file.keeper_for("job");
  std::filesystem::create_directory(path + ".new");
  CHECK_FALSE(keep(*keeper, "1"));
  CHECK_FALSE(keep(*keeper, "2"));
  std::filesystem::remove(path + ".new");
  REQUIRE(test::run_until(loop, [&] { return file_exists(path); }));
  CHECK(recalled("job") == "2");
  CHECK(log.count("cannot save") == 1);
}

TEST_CASE_FIXTURE(MemoRig, "a worker never takes up another's runs, and finds its own again") {
  const test::CapturedLog log;
  for (const std::string worker : {"here", "there"}) {
    MemoFile file(loop, disk, path, worker);
    const auto keeper = file.keeper_for("job");
    CHECK(keeper->recall().empty());
    CHECK(keep(*keeper, worker));
  }
  CHECK(log.count("last used by the worker") == 1);
  CHECK(recalled("job", "here") == "here");
}

TEST_CASE_FIXTURE(MemoRig, "a damaged file is set aside, with one warning") {
  const test::CapturedLog log;
  dir.write("state.json", R"({"processes": {"job)");
  CHECK(recalled("job").empty());
  CHECK(recalled("job").empty());
  CHECK(log.count("is damaged") == 1);
  CHECK(std::filesystem::exists(path + ".damaged"));
}

}  // namespace pillion::app
