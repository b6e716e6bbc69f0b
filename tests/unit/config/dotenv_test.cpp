#include "config/dotenv.hpp"

#include <doctest/doctest.h>

#include <array>
#include <random>

#include "base/text.hpp"
#include "config/text.hpp"

namespace pillion::config {
namespace {

/// The variables with any warnings under "?", or under "!" the problems.
Environment variables_of(std::string_view bytes) {
  Problems problems;
  Environment values;
  for (const auto& [name, assignment] :
       parse_dotenv(*plain_text(bytes), ".env", {{"HOME", "/h"}, {"NOTIFY_SOCKET", "@n"}}, problems)) {
    values[name] = assignment.value;
  }
  if (!problems.warnings().empty()) values["?"] = join(problems.warnings(), "\n");
  return problems.count() == 0 ? values : Environment{{"!", problems.error().message}};
}

TEST_CASE("a .env is read as people write it") {
  const auto values = variables_of(
      "\xEF\xBB\xBF"
      "A=p#w\r\nB='x $HOME'\r\n\r\n  # note\r\nC=\"1\\n2\"\r\nexport D=a=b # note\r\nE=\"${A}\"\r\n"
      "F = ${G:-low}$HOME\r\nH=pa$word\r\nI=$(id)\r\nJ= # empty\r\nK='1\r\n2'");
  CHECK(values == Environment{{"A", "p#w"},
                              {"B", "x $HOME"},
                              {"C", "1\n2"},
                              {"D", "a=b"},
                              {"E", "p#w"},
                              {"F", "low/h"},
                              {"H", "pa$word"},
                              {"I", "$(id)"},
                              {"J", ""},
                              {"K", "1\n2"}});
}

TEST_CASE("the plain forms of foreman, Node's dotenv and Compose are read with no warning") {
  const std::vector<std::pair<std::string, Environment>> forms{
      {"2FA_KEY=1\napp.name=x\na-b=y\nlist[0]=z",
       {{"2FA_KEY", "1"}, {"app.name", "x"}, {"a-b", "y"}, {"list[0]", "z"}}},
      {"HOME", {{"HOME", "/h"}}},
      {"export HOME # passed on", {{"HOME", "/h"}}},
      {"A: b c", {{"A", "b c"}}},
      {"\u00A0A\u00A0=\u00A0b\u00A0\n\uFEFFC=d", {{"A", "b"}, {"C", "d"}}},
      {R"(A="{"a":1}")", {{"A", R"({"a":1})"}}},
      {R"(A="{"a": "#fff", "b": "c #d"}" # say "hi")", {{"A", R"({"a": "#fff", "b": "c #d"})"}}},
      {R"(A="\$${HOME}")", {{"A", "$/h"}}},
      {"A='it's'", {{"A", "it's"}}},
      {"A=\"C:\\dir\\\"\nB=\"x\"", {{"A", "C:\\dir\\"}, {"B", "x"}}},
      {"A='C:\\dir\\'\nB='x'", {{"A", "C:\\dir\\"}, {"B", "x"}}},
      {"A=`date` x\nB=`b", {{"A", "`date` x"}, {"B", "`b"}}},
      {"A=${B-x}${HOME:+y}${B:-${HOME}}", {{"A", "xy/h"}}},
  };
  for (const auto& form : forms) {
    CAPTURE(form.first);
    CHECK(variables_of(form.first) == form.second);
  }
}

TEST_CASE("a form that they read differently gets a warning with its line and cause, and no value") {
  const std::vector<std::array<std::string, 3>> forms{
      {R"(A='hunter2\'s')", R"(hunter2\'s)", "backslash before '"},
      {"A='hunter2\\'s\nfine'", "hunter2\\'s\nfine", "backslash before '"},
      {R"(A=hunter2\$HOME)", R"(hunter2\$HOME)", "backslash before $"},
      {"A=hunter2$$b", "hunter2$$b", "$$"},
      {"A=\"hunter2$${HOME}\"", "hunter2${HOME}", "$${"},
      {"A=`hunter2`", "`hunter2`", "backticks stay"},
      {"A=`hunter2 '$HOME'\n\"b\"`", "hunter2 '$HOME'\n\"b\"", "several lines"},
      {"hunter2\nA=1", "1", "sets nothing"},
      {"NOTIFY_SOCKET\nA=1", "1", "sets nothing"},
  };
  for (const auto& form : forms) {
    const auto& [text, value, cause] = form;
    CAPTURE(form[0]);
    auto values = variables_of("\n" + text);
    CHECK(values.size() == 2);
    CHECK(values["A"] == value);
    CHECK(values["?"].starts_with(".env:2: "));
    CHECK(values["?"].contains(cause));
    CHECK_FALSE(values["?"].contains("hunter2"));
  }
}

TEST_CASE("a name alone replaces an earlier line's value, and says so") {
  auto values = variables_of("HOME=/other\nHOME");
  CHECK(values["HOME"] == "/h");
  CHECK(values["?"].contains("line 1"));
}

TEST_CASE("a line that is no assignment is refused with the cause") {
  CHECK(variables_of("[section]")["!"].contains("NAME=VALUE"));
  CHECK(variables_of("https://example.com")["!"].contains("NAME=VALUE"));
  CHECK(variables_of("A\u200B=1")["!"].contains("U+200B"));
  CHECK(variables_of("A=${B:?ask the team}")["!"] == ".env:1: B is required but not set; ask the team");
}

TEST_CASE("a .env's problems name their lines, and never a value") {
  const std::string problems =
      variables_of("A='1\n2'\nhunter2 x\nB=\"hunter2\" x\nC=${hunter2\nD='hunter2\n")["!"];
  for (const char* line : {".env:3:", ".env:4:", ".env:5:", ".env:6:"}) CHECK(problems.contains(line));
  CHECK_FALSE(problems.contains("hunter2"));
}

TEST_CASE("a .env that doubles a value on every line is refused") {
  std::string text = "A=x\n";
  for (int line = 0; line < 100; ++line) text += "A=${A}${A}\n";
  CHECK(variables_of(text)["!"].contains("limit"));
}

TEST_CASE("any values, quoted and laid out in any way, are read back") {
  std::mt19937 random(1);
  const auto any_of = [&](std::initializer_list<const char*> choices) {
    return choices.begin()[random() % choices.size()];
  };
  for (int round = 0; round < 2000; ++round) {
    Environment expected;
    std::string text;
    for (int entry = 0; entry < 5; ++entry) {
      std::string value;
      std::string escaped;
      for (auto pieces = random() % 8; pieces > 0; --pieces) {
        const std::string piece =
            any_of({"a", "n", " ", "#", "=", "$", "{", "}", "HOME", "\\", "\"", "'", "\n", "é"});
        value += piece;
        escaped += (piece == "$" || piece == "\\" || piece == "\"" ? "\\" : "") + piece;
      }
      const std::string name = any_of({"A", "b_2", "export", "_"});
      const bool single = !value.contains('\'') && random() % 2 == 0;
      for (const char* part : {any_of({"", " ", "export "}), name.c_str(), any_of({"=", " = "})})
        text += part;
      text += single ? '\'' + value + '\'' : '"' + escaped + '"';
      text += any_of({"\n", "\r\n", " # it's\n", "\t\n\n"});
      expected[name] = value;
    }
    CAPTURE(text);
    REQUIRE(variables_of(text) == expected);
  }
}

}  // namespace
}  // namespace pillion::config
