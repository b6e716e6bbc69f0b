#include "link/messages.hpp"

#include <doctest/doctest.h>

namespace pillion::link {

TEST_CASE("a status crosses the link whole") {
  using namespace supervise;
  const Status status{
      State::stopping, Phase::draining, true, 3,  40,   Origin::cli, Origin::core, 5, os::Pid{77}, 8080, 4, 3,
      Instant(9s),     Instant(10s),    143,  15, "why"};
  CHECK(std::get<Update>(decode_from_shim(encode(Update{status})).value()).status == status);
  CHECK(std::get<Update>(decode_from_shim(encode(Update{})).value()).status == Status{});
}

TEST_CASE("a hello carries neither the command nor the environment") {
  const Hello hello{
      .spec = {.name = "app", .command = {{"hush"}}, .env = {{"KEY", "hush"}}, .namespaces = {"/a"}}};
  const std::string text = encode(hello);
  CHECK_FALSE(text.contains("hush"));
  CHECK(std::get<Hello>(decode_from_shim(text).value()).spec ==
        config::Process{.name = "app", .namespaces = {"/a"}});
}

TEST_CASE("a hello of another version is read for its version alone") {
  CHECK(std::get<Hello>(decode_from_shim(R"({"kind":"hello","version":1,"name":[]})").value()).version == 1);
}

TEST_CASE("a message with a field that is missing, mistyped or out of range is refused") {
  CHECK(decode_from_sidecar(R"({"kind":"stop","origin":2})"));
  for (const char* text : {R"({"kind":"stop"})", R"({"kind":"stop","origin":3})",
                           R"({"kind":"stop","origin":"1"})", R"({"kind":"signal","number":-1})",
                           R"({"kind":"signal","number":4294967296})", R"({"kind":"goodbye"})", "[]", ""}) {
    CAPTURE(text);
    CHECK_FALSE(decode_from_sidecar(text));
  }
}

}  // namespace pillion::link
