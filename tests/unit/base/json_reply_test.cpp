#include <doctest/doctest.h>

#include <vector>

#include "base/json.hpp"

namespace pillion::json {
namespace {

std::string repeated(std::string_view piece, std::size_t count) {
  std::string text;
  while (count-- > 0) text += piece;
  return text;
}

}  // namespace

TEST_CASE("a reply keeps its top level, and hands over the entries of one list") {
  std::vector<std::int64_t> ids;
  const auto reply = parse_reply(
      R"({"other":[{"id":9}],"list":[{"in":{"id":8},"id":1},7,[{"id":6}],{"id":2}],"a":{"b":1},"word":"\u00e9"})",
      "list", [&](const Value& entry) {
        ids.push_back(integer_at(entry, "id").value_or(0));
        return true;
      });
  REQUIRE(reply);
  CHECK(ids == std::vector<std::int64_t>{1, 0, 0, 2});
  CHECK(string_at(*reply, "word") == "\u00e9");
  CHECK(array_at(*reply, "list"));
  CHECK_FALSE(find(*reply, "b"));
}

TEST_CASE("a reply is read up to each limit, and not past it") {
  for (const std::size_t over : {0U, 1U}) {
    const bool fits = over == 0;
    const std::size_t depth = reply_limits::depth + over;
    CHECK(parse_reply(repeated("[", depth) + repeated("]", depth)).has_value() == fits);
    CHECK(parse_reply("{" + repeated(R"("a":0,)", reply_limits::members + over - 1) + R"("a":0})")
              .has_value() == fits);
    const auto text = parse_reply(R"({"a":")" + repeated("x", reply_limits::string_bytes + over) + R"("})");
    CHECK(string_at(text.value(), "a").has_value() == fits);

    const std::string list = R"({"a":[)" + repeated("0,", reply_limits::kept_entries + over - 1) + "0]}";
    CHECK(parse_reply(list, "a", [](const Value&) { return true; }).has_value() == fits);
    CHECK(parse_reply(list, "a", [](const Value&) { return false; }));
  }
}

}  // namespace pillion::json
