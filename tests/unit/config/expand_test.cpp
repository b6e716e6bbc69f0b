#include "config/expand.hpp"

#include <doctest/doctest.h>

#include "base/format.hpp"
#include "config/variables.hpp"

namespace pillion::config {
namespace {

using Texts = std::vector<std::pair<std::string, std::string>>;

/// The value, or "!" and the error.
std::string expansion_of(std::string_view text, Syntax syntax, std::size_t room = 1000) {
  const Environment variables{{"SET", "s"}, {"EMPTY", ""}, {"TRICKY", "${SET}\\n"}};
  const auto look_up = [&](std::string_view name) -> std::optional<ExpandedView> {
    const auto found = variables.find(name);
    return found == variables.end() ? std::nullopt : std::optional(ExpandedView{found->second});
  };
  const auto result = expand(text, syntax, look_up, room);
  return result ? result->value : "!" + result.error().message;
}

/// Each key's value, or "!" and its error.
Environment table_of(const Process& process, const Environment& from_files = {}) {
  std::size_t room = 1000;
  Environment values;
  for (const auto& [name, value] :
       expand_env_table(process, from_files, {{"A", "outer"}, {"PORT", "1"}}, room))
    values[name] = value ? value->value : "!" + value.error().message;
  return values;
}

TEST_CASE("every operator means the same in each syntax") {
  const Texts texts{
      {"${SET}|${EMPTY}", "s|"},
      {"${SET-x}|${EMPTY-x}|${UNSET-x}", "s||x"},
      {"${SET:-x}|${EMPTY:-x}|${UNSET:-x}|${UNSET:-}", "s|x|x|"},
      {"${SET+x}|${EMPTY+x}|${UNSET+x}", "x|x|"},
      {"${SET:+x}|${EMPTY:+x}|${UNSET:+x}", "x||"},
      {"${SET:?x}|${EMPTY?x}", "s|"},
      {"${EMPTY:?}", "!EMPTY is required but empty; set it"},
      {"${UNSET?see ${SET}}", "!UNSET is required but not set; see ${SET}"},
      {"${UNSET:-a${EMPTY:-b${SET}}c}d", "abscd"},
      {"${SET:-${UNSET:?}}", "s"},
      {"${UNSET:-{a}b}|${SET:-{a}b}", "{a}b|s"},
      {"${UNSET:-{}${SET}", "{s"},
      {"$${SET} $$ $ $1 }", "${SET} $$ $ $1 }"},
      {"${TRICKY}", "${SET}\\n"},
  };
  for (const Syntax syntax : {Syntax::toml, Syntax::unquoted, Syntax::double_quoted}) {
    for (const auto& text : texts) CHECK(expansion_of(text.first, syntax) == text.second);
    for (const char* bad : {"${", "${SET", "${}", "${1}", "${SET:}", "${SET:=x}", "${SET/a/b}", "${a.b}"})
      CHECK(expansion_of(bad, syntax).starts_with("!write a reference as"));
  }
}

TEST_CASE("the syntaxes differ in a bare name, an unset one and a backslash") {
  CHECK(expansion_of(R"($SET \n \${SET})", Syntax::toml) == R"($SET \n \s)");
  CHECK(expansion_of(R"($SET \n \${SET}${UNSET})", Syntax::unquoted) == R"(s \n \${SET})");
  CHECK(expansion_of(R"($SET \n \${SET}${UNSET})", Syntax::double_quoted) == "s \n ${SET}");
  CHECK(expansion_of("${UNSET}", Syntax::toml).starts_with("!UNSET is not set"));
}

TEST_CASE("depth and size are bounded") {
  const auto nested = [](std::size_t depth) {
    std::string text;
    for (std::size_t level = 0; level < depth; ++level) text += "${UNSET:-";
    return text + 'x' + std::string(depth, '}');
  };
  CHECK(expansion_of(nested(16), Syntax::toml) == "x");
  CHECK(expansion_of(nested(17), Syntax::toml).contains("limit of 16"));
  CHECK(expansion_of(nested(10'000), Syntax::toml).contains("limit of 16"));
  CHECK(expansion_of("${SET}${SET}${SET}", Syntax::toml, 3).contains("limit"));
}

TEST_CASE("in env, a key sees the others in any order, then the files, then Pillion's own") {
  CHECK(table_of({.env = {{"A", "${A}+${Z}"}, {"B", "${A}"}, {"Z", "${F}"}}}, {{"F", "file"}}) ==
        Environment{{"A", "outer+file"}, {"B", "outer+file"}, {"Z", "file"}});
  CHECK(table_of({.env = {{"A", "${A}!"}}}, {{"A", "file"}}) == Environment{{"A", "file!"}});
}

TEST_CASE("in env, a fault is reported at one key") {
  const auto cycle = table_of({.env = {{"A", "${B}"}, {"B", "${C}"}, {"C", "${B}"}}});
  REQUIRE(cycle.size() == 1);
  CHECK(cycle.at("C").contains("B -> C -> B"));

  Process chain;
  for (int link = 0; link < 1000; ++link) chain.env[format("K{}", link)] = format("${{K{}:-}}", link + 1);
  CHECK(table_of(chain).at("K16").contains("limit of 16"));
}

TEST_CASE("in env, PORT is the port that the child will get") {
  const Environment url{{"URL", ":${PORT}"}};
  CHECK(table_of({.env = url, .port = 80}, {{"PORT", "2"}})["URL"] == ":80");
  CHECK(table_of({.env = url})["URL"] == ":1");
  CHECK(table_of({.env = url, .namespaces = {"/a"}}, {{"PORT", "2"}})["URL"] == ":2");
  CHECK(table_of({.env = url, .namespaces = {"/a"}})["URL"].contains("set port"));
  CHECK(table_of({.env = url, .namespaces = {"/a"}, .instances = Instances::per_id}, {{"PORT", "2"}})["URL"]
            .contains("chosen only when a child starts"));
}

}  // namespace
}  // namespace pillion::config
