#include "link/messages.hpp"

#include <doctest/doctest.h>

namespace pillion::link {

TEST_CASE("a status crosses the link whole") {
  using namespace supervise;
  const Status status{{Phase::draining, true, os::Pid{77}, 8080, 3, Instant(9s), Instant(10s), 143, 15, "why",
                       2, 9, true, true},
                      State::stopping,
                      {Want::stop, Origin::core, 7, 2, true},
                      {Run::Stage::draining, 3, 6, 1, 40, Origin::cli, Origin::core, true, true, true},
                      true,
                      5,
                      4,
                      false,
                      3,
                      true,
                      true,
                      "it failed",
                      Instant(30s)};
  const std::vector<ReplicaStatus> copies{status, {}};
  CHECK(std::get<Update>(decode_from_shim(encode(Update{.copies = copies})).value()).copies == copies);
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

TEST_CASE("every order and report about ids crosses the link whole") {
  using namespace instances;
  const Id odd = Id::parse("/threads/\"caf\u00e9\"").value();
  const Instant late(24h * 365 * 50);
  for (const instances::Order& order :
       std::vector<instances::Order>{Survey{}, Open{odd, 80}, Evict{{odd, Id::unlisted()}, late},
                                     Fence{Instant(1s), late, "session"}}) {
    CHECK(std::get<instances::Order>(decode_from_sidecar(encode(SidecarMessage(order))).value()) == order);
  }
  for (const Report& report :
       std::vector<Report>{Inventory{{{odd, 65535, true}}, "session"}, Opened{odd, 1}, Gone{{odd}, late}}) {
    CHECK(std::get<Report>(decode_from_shim(encode(ShimMessage(report))).value()) == report);
  }
}

TEST_CASE("a message with a field that is missing, mistyped or out of range is refused") {
  CHECK(decode_from_sidecar(R"({"kind":"order","want":"stop","by":"cli"})"));
  for (const char* text :
       {R"({"kind":"order","want":"stop"})", R"({"kind":"order","want":"stop","by":2})",
        R"({"kind":"order","want":"stop","by":"you"})", R"({"kind":"signal","number":-1,"copy":0})",
        R"({"kind":"signal","number":4294967296,"copy":0})", R"({"kind":"open"})",
        R"({"kind":"open","id":"/threads/../a","port":0})", R"({"kind":"evict","ids":[1],"forceAt":1})",
        R"({"kind":"evict","ids":[],"forceAt":-1})", R"({"kind":"opened","id":"/t/a","port":65536})",
        R"({"kind":"inventory","session":"","items":[["/t/a",1]]})", "[]", ""}) {
    CAPTURE(text);
    CHECK_FALSE(decode_from_sidecar(text));
    CHECK_FALSE(decode_from_shim(text));
  }
  CHECK_FALSE(decode_from_sidecar(R"({"kind":"goodbye"})"));
}

}  // namespace pillion::link
