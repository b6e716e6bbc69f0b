#include "config/shell.hpp"

#include <doctest/doctest.h>

namespace pillion::config {
namespace {

const Environment shell_variables{{"PYTHON", "python3 -u"}, {"ROOT", "/opt"}, {"SAY", "echo"}};

TEST_CASE("the shell gives its place to a last program that it would only wait for") {
  // "^" marks where the exec belongs.
  for (const std::string marked : {
           "^prog",
           R"(^prog --port $PORT "a b" 'c; d' e\;f)",
           "X=1 Y=\"a b\" ^prog $PORT",
           "cd d && ^prog",
           "migrate; ^prog;",
           "migrate\n^prog # serve; done\n",
           "check ||\n  ^prog",
           "^prog >>log 2>&1 </dev/null",
           "2>&1 ^prog",
           "^prog $(nproc) `id -u` ${PORT:-80} $((1 + 2)) \"$(echo \")\")\"",
           "^prog *.jar",
           "^$PYTHON app.py",
           "cd d && ^\"${ROOT}/bin/java\"",
           "^./run-$(uname -m)",
           "^/bin/echo hi",
           "export A=1; set -eu; umask 077; exec 2>&1; ^prog",
           "until pg_isready; do sleep 1; done; ^prog",
           "if [ -e x ]; then a | b; fi && ^prog \\\n  --flag",
       }) {
    const std::size_t mark = marked.find('^');
    CHECK(with_exec(std::string(marked).erase(mark, 1), shell_variables) ==
          std::string(marked).replace(mark, 1, "exec "));
  }
}

TEST_CASE("a script whose shell has more to do, or might have, is left as it is") {
  for (const std::string script : {
           "",
           "exec prog",
           "echo hi",
           "prog; exit 3",
           "X=1",
           "prog | cat",
           "prog |\n cat",
           "prog &",
           "other & prog",
           "prog &>log",
           "! prog",
           "time prog",
           "trap 'rm x' EXIT; prog",
           "\\trap 'rm x' EXIT; prog",
           "command trap 'rm x' EXIT; prog",
           ". ./env.sh && prog",
           "eval \"$X\"; prog",
           "$UNKNOWN; prog",
           "prog() { :; }; prog",
           "set -ex; prog",
           "while :; do prog; done",
           "{ prog; }",
           "(prog)",
           "prog <<END\nx\nEND",
           "[[ -e a && prog ]]",
           "X+=1 prog",
           "$SAY hi",
           "PYTHON=echo; $PYTHON hi",
           "$(which prog)",
           "-prog",
           "prog 'unclosed",
           "prog &&",
           "prog $(case a in a) b;; esac; c)",
           "prog $'it\\'s; b'",
       }) {
    CHECK(with_exec(script, shell_variables) == script);
  }
}

TEST_CASE("a script that nests without end is left as it is") {
  std::string script = "prog ";
  for (int level = 0; level < 100'000; ++level) script += "\"$(";
  CHECK(with_exec(script, {}) == script);
}

TEST_CASE("only the programs that a script cannot do without are named") {
  using Names = std::vector<std::string>;
  CHECK(programs_in("X=1 make && exec './my app' | cat") == Names{"make", "./my app", "cat"});
  CHECK(programs_in("echo hi; a; cd d; ./b") == Names{"a"});
  for (const char* script : {"a || b", "PATH=bin a", "$A", "~/a", ". env; a", "if a; then b; fi", "./a-$B"})
    CHECK(programs_in(script).empty());
}

}  // namespace
}  // namespace pillion::config
