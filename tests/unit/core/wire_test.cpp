#include "core/wire.hpp"

#include <doctest/doctest.h>

#include "base/json.hpp"
#include "core/operator_wire.hpp"
#include "core/saved.hpp"

namespace pillion::core {
namespace {

http::Outcome answer(std::string body, int status = 200) {
  return http::Response{.status = status, .body = std::move(body)};
}

TEST_CASE("Core's health is read in either spelling") {
  const auto is_healthy = [](const char* body) {
    return read_health(http::Response{200, {}, body}).has_value();
  };
  CHECK(is_healthy(R"({"Status":"ok"})"));
  CHECK(is_healthy(R"({"status":"ok"})"));
  CHECK_FALSE(is_healthy(R"({"Status":"down"})"));
}

TEST_CASE("any character, anywhere in a message, comes out of its entry unchanged") {
  const EntryFormat entries("a \"name\"", RunId{7});
  for (int code = 0; code < 128; ++code) {
    for (const std::size_t before : {0, 15, 16, 100}) {
      const std::string message = std::string(before, 'a') + std::string(3, static_cast<char>(code)) + "é世";
      std::string entry;
      entries.append(entry, 1, {"2027-01-02T09:10:55.123456Z", logs::Source::out, message},
                     logs::Level::info);
      entry.pop_back();
      const json::Document parsed = json::parse(entry).value();
      REQUIRE(json::string_at(parsed, "message") == message);
      REQUIRE(json::string_at(parsed, "processName") == "a \"name\"");
    }
  }
}

TEST_CASE("blank means Unicode white space, and nothing else") {
  for (const char* blank : {"", "\t ", "\u1680\u2028 \u202F\u205F\u200A"}) CHECK(is_blank(blank));
  for (const char* text : {"a", "  a", "\u200B", "\u00A0é", "\u3000\u3001"}) CHECK_FALSE(is_blank(text));
}

TEST_CASE("an entry of a reply that cannot be read is left out, and the others count") {
  const auto commands = read_reply(answer(R"({"processes":[7, null, {},
      {"name":"quoted","desiredState":"running","desiredToken":1,"runId":"5"},
      {"name":"float","desiredState":"running","desiredToken":1,"runId":5.0},
      {"name":"huge","desiredState":"running","desiredToken":1,"runId":9223372036854775808},
      {"name":"negative","desiredState":"idle","desiredToken":-1},
      {"name":"good","desiredState":"stopping","desiredToken":4,"runId":null}]})"));
  REQUIRE(commands.value().size() == 1);
  CHECK(commands->front().process == "good");
  CHECK(commands->front().desired == Desired::stopping);
  CHECK(commands->front().token == Token{4});
  CHECK_FALSE(commands->front().run);
}

TEST_CASE("a redirect is a failure that says what to do") {
  CHECK(read_reply(answer("", 301)).error().message.contains("final URL"));
}

TEST_CASE("the health probe's body must say ok") {
  CHECK(read_health(answer(R"({"status":"ok"})")).has_value());
  for (const char* body : {"", "<html>ok</html>", R"({"status":"down"})"})
    CHECK_FALSE(read_health(answer(body)));
}

TEST_CASE("a cookie that could break out of its header is no session") {
  http::Response response{.status = 200};
  response.headers = {{"set-cookie", "synapsys_session=a; Path=/"}, {"set-cookie", "synapsys_csrf=b"}};
  CHECK(read_login(response).value().id + read_login(response).value().csrf == "ab");
  response.headers.back().second += "\r\nX: y";
  CHECK_FALSE(read_login(response));
}

TEST_CASE("a listing holds this worker's processes only") {
  const auto page = read_page(answer(R"({"processOverviews":[{"id":1,"name":"job","workerName":"ours-2"},
      {"id":2,"name":"job","workerName":"ours","currentState":"failed"}]})"),
                              "ours");
  CHECK(page.value().processes.at("job").id == 2);
  CHECK(page.value().processes.at("job").state == supervise::State::failed);
  CHECK_FALSE(page.value().is_full);
}

TEST_CASE("what is saved reads, and is written, as format 2 has it") {
  const std::string text =
      R"({"type":"progressive","capture":"stderr","ack":3,"start":{"token":4,"runId":1788012345678901235,)"
      R"("serial":2},"begun":[1788012345678901235],"run":2,"outcome":null,"asked":false,"partedAt":25,)"
      R"("cursor":12,"spans":[{"first":10,"runId":null,"sequence":1},)"
      R"({"first":20,"runId":1788012345678901235,"sequence":5}]})";
  const Saved saved = Saved::decode(text).value();
  CHECK(saved.commands.ack == Token{3});
  CHECK(saved.spans.back().sequence_of(22) == 7);
  CHECK(saved.encode() == text);
}

TEST_CASE("owed runs are saved with their lines and outcomes") {
  const std::string text =
      R"({"type":"progressive","capture":"both","ack":null,"start":null,"begun":[],"run":2,"outcome":"idle",)"
      R"("asked":false,"owed":[{"first":3,"end":9,"failed":true},{"first":9,"end":null,"failed":false}],)"
      R"("droppedRuns":4,"partedAt":null,"cursor":3,"spans":[{"first":3,"runId":null,"sequence":1}]})";
  const Saved saved = Saved::decode(text).value();
  CHECK(saved.runs.owed == std::vector<RunBinder::OwedRun>{{3, 9, true}, {9}});
  CHECK(saved.encode() == text);
}

TEST_CASE("what is saved is refused if it is damaged") {
  const auto with = [](std::string_view rest) {
    return Saved::decode(format(R"({{"begun":[],"run":0,"awaitsName":false,"asked":false,{}}})", rest));
  };
  CHECK(with(R"("cursor":0,"spans":[{"first":0,"sequence":1}])"));
  for (const char* rest : {R"("cursor":0,"spans":[])", R"("cursor":-1,"spans":[{"first":0,"sequence":1}])",
                           R"("ack":-1,"cursor":0,"spans":[{"first":0,"sequence":1}])",
                           R"("cursor":0,"spans":[{"first":0,"sequence":0}])",
                           R"("cursor":0,"spans":[{"first":5,"sequence":1},{"first":4,"sequence":1}])"}) {
    CHECK_FALSE(with(rest));
  }
}

}  // namespace
}  // namespace pillion::core
