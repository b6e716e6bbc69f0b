#include "base/text.hpp"

#include <doctest/doctest.h>

#include "base/json.hpp"
#include "base/time.hpp"
#include "base/url.hpp"

namespace pillion {

TEST_CASE("durations need a unit and read back as they are written") {
  CHECK(parse_duration("250ms") == 250ms);
  CHECK(parse_duration(" 1.5 s ") == 1500ms);
  for (const char* text : {"0ms", "250ms", "1.5s", "2m", "1m30s", "3h10m", "2d1h"}) {
    CHECK(format_duration(parse_duration(text).value()) == text);
  }
  for (const char* text : {"", "5", "s", "-1s", "1e3s", "infs", "nans", "5 seconds", "5sec", "1s2", "367d"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_duration(text));
  }
}

TEST_CASE("timestamps are RFC 3339 in UTC, of one width") {
  CHECK(format_timestamp(WallTime(1'709'251'199s + 42us)) == "2024-02-29T23:59:59.000042Z");
  CHECK(format_timestamp(WallTime()).size() == timestamp_size);
}

TEST_CASE("URLs keep their path and know their port") {
  const Url url = parse_url("HTTPS://Core.Example/base/?a=1#part").value();
  CHECK(url.server == HostPort{"core.example", 443});
  CHECK(url.text() == "https://core.example/base/?a=1");
  CHECK(url.target_with("/api") == "/base/api?a=1");
  CHECK(parse_url("http://[::1]:8080").value().origin() == "http://[::1]:8080");
}

TEST_CASE("a bad URL is refused, and its password is not repeated") {
  for (const char* text : {"core.example", "ftp://a", "http://", "http://a:0", "http://a:65536", "http://::1",
                           "http://a b", "http://a/\r\nX: y", "http://user:hunter2@a"}) {
    CAPTURE(text);
    const auto url = parse_url(text);
    REQUIRE_FALSE(url);
    CHECK_FALSE(url.error().message.contains("hunter2"));
  }
}

TEST_CASE("any bytes survive percent-encoding, and a broken escape is refused") {
  const std::string bytes("a/b %\xff\0", 7);
  CHECK(percent_encode(bytes) == "a%2Fb%20%25%FF%00");
  CHECK(percent_decode(percent_encode(bytes)) == bytes);
  for (const char* text : {"%", "%4", "%zz", "%-1"}) CHECK_FALSE(percent_decode(text));
}

TEST_CASE("printable text has no controls and no broken UTF-8") {
  CHECK(printable("é\x1b[2J\n\xff") == "é\\x1b[2J\\x0a\xEF\xBF\xBD");
}

TEST_CASE("JSON keeps 64 bits, and no depth or type can crash its reader") {
  const auto document = json::parse(R"({"id": 9223372036854775807, "float": 1.0})");
  CHECK(json::integer_at(*document, "id") == 9223372036854775807);
  CHECK_FALSE(json::integer_at(*document, "float"));
  CHECK_FALSE(json::string_at(*json::find(*document, "id"), "id"));
  CHECK(json::parse(std::string(200'000, '[') + std::string(200'000, ']')));
  CHECK_FALSE(json::parse({}));
}

}  // namespace pillion
