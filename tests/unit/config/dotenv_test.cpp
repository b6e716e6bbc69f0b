#include "config/dotenv.hpp"

#include <doctest/doctest.h>

#include <random>

#include "config/text_file.hpp"

namespace pillion::config {
namespace {

/// The variables, or under "!" the problems.
Environment variables_of(std::string_view bytes) {
  Problems problems;
  Environment values;
  for (const auto& [name, assignment] :
       parse_dotenv(*plain_text(bytes), ".env", {{"HOME", "/h"}}, problems)) {
    values[name] = assignment.value;
  }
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

TEST_CASE("a .env's problems name their lines, and never a value") {
  const std::string problems =
      variables_of("A='1\n2'\nhunter2\nB=\"hunter2\" x\nC=${hunter2\nD='hunter2\n")["!"];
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
