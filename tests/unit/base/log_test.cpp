#include "base/log.hpp"

#include <doctest/doctest.h>

#include "base/time.hpp"

namespace pillion {
namespace {

std::string every_level_in(log::Style style, log::Level threshold) {
  std::string lines;
  log::configure({threshold, style, [&](log::Level, std::string_view line) { lines += line; }});
  log::debug("a");
  log::info("b");
  log::warning("c");
  log::error("{}", "\"%v {}\"\n");
  log::configure({});
  return lines;
}

}  // namespace

TEST_CASE("each style puts a message on one line, with its level") {
  CHECK(every_level_in(log::Style::plain, log::Level::debug) ==
        "pillion: debug: a\npillion: b\npillion: warning: c\npillion: error: \"%v {}\"\\x0a\n");
  CHECK(every_level_in(log::Style::journal, log::Level::debug) == "<7>a\n<6>b\n<4>c\n<3>\"%v {}\"\\x0a\n");

  constexpr std::string_view opening = R"({"time":")";
  std::string json = every_level_in(log::Style::json, log::Level::error);
  CHECK(json.erase(opening.size(), timestamp_size) ==
        R"({"time":"","source":"pillion","level":"error","message":"\"%v {}\"\\x0a"})"
        "\n");
}

}  // namespace pillion
