#include "instances/codec.hpp"

#include <doctest/doctest.h>

namespace pillion::instances {
namespace {

TEST_CASE("every order and report survives the link") {
  const Id odd = Id::parse("/threads/\"caf\u00e9\"").value();
  const Instant late(Duration(INT64_MAX));
  for (const Order& order : std::vector<Order>{Survey{}, Open{odd}, Evict{{odd, Id::unlisted()}, late},
                                               Fence{Instant(1s), late, "memo"}}) {
    CHECK(decode_order(encode(order)).value() == order);
  }
  for (const Report& report :
       std::vector<Report>{Inventory{{{odd, 65535, true}}, "memo"}, Opened{odd, 1}, Gone{{odd}, late}}) {
    CHECK(decode_report(encode(report)).value() == report);
  }
}

TEST_CASE("a malformed message is refused") {
  for (const char* text :
       {"", "[]", R"({"kind":"open"})", R"({"kind":"open","id":"/threads/../a"})",
        R"({"kind":"evict","ids":[1],"force_at":1})", R"({"kind":"evict","ids":[],"force_at":-1})",
        R"({"kind":"opened","id":"/t/a","port":65536})",
        R"({"kind":"inventory","memo":"","items":[["/t/a",1]]})"}) {
    CAPTURE(text);
    CHECK_FALSE(decode_order(text));
    CHECK_FALSE(decode_report(text));
  }
}

}  // namespace
}  // namespace pillion::instances
