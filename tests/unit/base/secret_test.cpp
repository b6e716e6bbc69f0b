#include "base/secret.hpp"

#include <doctest/doctest.h>

#include <vector>

#include "support/temp_dir.hpp"

namespace pillion {

TEST_CASE("a secret file reads the same however it was saved") {
  const test::TempDir dir;
  for (const char* content : {"token", "token\n", " token \r\n\r\n", "\xEF\xBB\xBFtoken\r\n"}) {
    CHECK(read_secret({.file = dir.write("secret", content)}) == "token");
  }
}

TEST_CASE("a secret that is empty or has several lines is refused without being shown") {
  const test::TempDir dir;
  for (const char* content : {"\n", "hunter2\nsecond"}) {
    const auto secret = read_secret({.file = dir.write("secret", content)});
    REQUIRE_FALSE(secret);
    CHECK_FALSE(secret.error().message.contains("hunter2"));
  }
}

TEST_CASE("a rotated secret is used at once, and a missing file keeps the last one") {
  const test::TempDir dir;
  std::vector<std::string> learnt;
  Secret secret({.file = dir.write("secret", "old")},
                [&](const std::string& value) { learnt.push_back(value); });
  std::filesystem::remove(dir / "secret");
  CHECK(secret.current() == "old");
  dir.write("secret", "new\n");
  CHECK(secret.current() == "new");
  CHECK(learnt == std::vector<std::string>{"old", "new"});
}

}  // namespace pillion
