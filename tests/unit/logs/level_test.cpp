#include "logs/level.hpp"

#include <doctest/doctest.h>

#include "base/text.hpp"

namespace pillion::logs {
namespace {

std::string_view level_of(std::string_view message, Source source) {
  return name_of(Levels().of({"", source, message}));
}

TEST_CASE("a line that declares a level has it on either stream, with a copy's label too") {
  const std::initializer_list<std::pair<std::string_view, std::string_view>> lines{
      {"info", "[2027-01-02 09:10:55 +0000] [7] [INFO] Listening at: http://127.0.0.1:8000 (7)"},
      {"fatal", "[2027-01-02 09:10:55 +0000] [7] [CRITICAL] WORKER TIMEOUT (pid:9)"},
      {"warning", "[2027-01-02 09:10:55,123: WARNING/ForkPoolWorker-1] an error in free text"},
      {"info", "2027-01-02 09:10:55.123 UTC [12] LOG:  database system is ready"},
      {"error", "2027-01-02 09:10:55.123 CEST [12] ann@shop ERROR:  syntax error"},
      {"fatal", "2027-01-02 09:10:55.123 +03 [12] [unknown]@[unknown] FATAL:  no such role"},
      {"info", "2027-01-02 09:10:55 UTC [7]: [1-1] user=ann,db=shop,client=[local] LOG:  checkpoint"},
      {"info", "[2027-01-02 09:10:55,123: INFO/MainProcess] {'id': 1}"},
      {"error", R"([ERROR] {"code":5})"},
      {"warning", "[WARN] <Response 500>"},
      {"error", "[2027-01-02 09:10:55] production.ERROR: no such order"},
      {"warning", "W0102 09:10:55.123456       1 main.go:3] hello"},
      {"info", "9:10AM INF hello"},
      {"warning", "/srv/shop/app.py:3: DeprecationWarning: hello"},
      {"warning", "(node:4) [DEP0005] DeprecationWarning: hello"},
      {"notice", "2027/01/02 09:10:55 [notice] 1#1: start worker processes"},
      {"fatal", "nginx: [emerg] unknown directive"},
      {"error", "[Sat Jan 02 09:10:55.123456 2027] [core:error] [pid 3] AH00037"},
      {"info", "INFO:root:hello"},
      {"info", "INFO:     Started server process [4]"},
      {"debug", "2027-01-02 09:10:55,123 - shop - DEBUG - hello"},
      {"error", "2027-01-02 09:10:55,123 - shop - ERROR - hello"},
      {"info", "2027-01-02 09:10:55,123 shop INFO hello"},
      {"error", "2027-01-02 09:10:55,123 shop.orders ERROR hello"},
      {"error", "[2027-01-02 09:10:55,123] ERROR in app: Exception on / [GET]"},
      {"warning", "2027-01-02 09:10:55.123 | WARNING  | shop:main:3 - hello"},
      {"info", "09:10:55.123 [main] INFO  c.e.Shop - hello"},
      {"warning", "2027-01-02T09:10:55.123Z  WARN 4 --- [           main] o.s.Shop : hello"},
      {"error", "02-Jan-2027 09:10:55.123 SEVERE [main] org.apache.Shop hello"},
      {"info", "I, [2027-01-02T09:10:55.123 #4]  INFO -- : hello"},
      {"info", "2027-01-02T09:10:55.123Z\tinfo\tshop/main.go:3\thello"},
      {"warning", "warning: unused variable"},
      {"warning", R"(time="2027-01-02 09:10:55" msg="not \" level=error" level=warn)"},
      {"debug", R"(level="debug" msg=hello)"},
      {"warning", "<4>hello"},
      {"error", "<131>hello"},
      {"info", R"({"msg":"error","data":{"level":"error"},"list":["level"],"level":"INFO"})"},
      {"warning", R"({"Severity": "Warning"})"},
      {"fatal", R"({"levelname":"CRITICAL","message":"cut sho)"},
      {"debug", R"({"log.level":"debug"})"},
      {"debug", R"({"log":{"logger":"x","level":"debug"}})"},
      {"trace", R"({"level":10})"},
      {"error", R"({"level":50})"},
  };
  for (const auto& [level, line] : lines) {
    INFO(std::string(line));
    for (const Source source : {Source::out, Source::err}) {
      CHECK(std::string(level_of(line, source)) == std::string(level));
      CHECK(std::string(level_of(format("[2] {}", line), source)) == std::string(level));
    }
  }
}

TEST_CASE("any other line has the level of its stream") {
  for (const std::string_view line :
       {"",
        "[",
        "{",
        "<",
        "Traceback (most recent call last):",
        R"(  File "app.py", line 3, in info)",
        "    INFO = 3",
        "ValueError: no INFO here",
        "ValueError: INFO is wrong",
        "django.core.ImproperlyConfigured: DEBUG must be off",
        "psycopg2.Error: INFO",
        "UserWarning: raised as an error",
        "a=1 b=2 INFO",
        "no error was found",
        "There was an ERROR in the run",
        "error handling is on",
        "2027-01-02 09:10:55 got ERROR from upstream",
        "2027-01-02 09:10:55 retried after the error: timeout",
        R"(127.0.0.1 - - [02/Jan/2027:09:10:55 +0000] "GET /ERROR HTTP/1.1" 200 3)",
        "/var/log/ERROR is empty",
        "0 ERROR(s)",
        "LOG rotated",
        "please set level=debug",
        R"(msg="level=debug")",
        "<html>",
        "<999>x",
        R"({"data":{"level":"debug"}})",
        R"({"level":3})",
        R"({"level":"top"})",
        R"({"level":["debug"]})",
        "{'level': 'debug'}",
        "\tat com.example.Shop.main(Shop.java:3)"}) {
    INFO(std::string(line));
    CHECK(level_of(line, Source::out) == "info");
    CHECK(level_of(line, Source::err) == "error");
    CHECK(level_of(format("[2] {}", line), Source::err) == "error");
  }
  CHECK(level_of("{\"a\":" + std::string(15000, '['), Source::out) == "info");
}

TEST_CASE("a piece, and what PostgreSQL adds to a report, go with the line before on their stream") {
  Levels levels;
  const auto next = [&](std::string_view message, bool is_piece = false) {
    return levels.of({"", Source::err, message, is_piece});
  };
  CHECK(next("WARN a long line", true) == Level::warning);
  CHECK(levels.of({"", Source::out, "meanwhile"}) == Level::info);
  CHECK(next("ERROR in its middle", true) == Level::warning);
  CHECK(next("and its end") == Level::warning);
  CHECK(next("the next line") == Level::error);

  CHECK(next("2027-01-02 09:10:55.123 UTC [12] LOG:  statement: select") == Level::info);
  CHECK(next("\tfrom orders") == Level::info);
  CHECK(next("2027-01-02 09:10:55.123 UTC [12] DETAIL:  parameters") == Level::info);
  CHECK(next("2027-01-02 09:10:55.123 UTC [12] ERROR:  no such table") == Level::error);
  CHECK(next("2027-01-02 09:10:55.123 UTC [12] STATEMENT:  select") == Level::error);

  CHECK(next("INFO hello") == Level::info);
  CHECK(next("\tat com.example.Shop.main(Shop.java:3)") == Level::error);
}

}  // namespace
}  // namespace pillion::logs
