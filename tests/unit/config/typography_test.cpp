#include "config/typography.hpp"

#include <doctest/doctest.h>

namespace pillion::config {
namespace {

std::string slip_of(std::vector<std::string> argv) { return typo_in({.argv = std::move(argv)}).value_or(""); }

std::string slip_of_script(const std::string& script) { return slip_of({"/bin/sh", "-c", script}); }

TEST_CASE("a character that was pasted in place of a typed one is named") {
  CHECK(
      slip_of_script("./server\u00A0--port 80").starts_with("a no-break space (U+00A0); type a plain space"));
  CHECK(slip_of_script("./server\u200B").contains("U+200B"));
  CHECK(slip_of_script("\uFEFF./server").contains("U+FEFF"));
  CHECK(slip_of_script("echo \u201Ca b\u201D").contains("curly quotes"));
  CHECK(slip_of_script("./server --name=\u2018a\u2019").contains("curly quotes"));
  CHECK(slip_of_script("./server \u2013port 80").contains("dash"));
  CHECK(slip_of_script("echo 'a' \"b\" # it's\nls\u00A0-l").contains("U+00A0"));
  CHECK(slip_of_script("echo \"$(ls\u00A0-l)\"").contains("U+00A0"));
  CHECK(slip_of({"bash", "-c", "ls\u00A0-l"}).contains("U+00A0"));
  CHECK(slip_of({"ls\u00A0-l"}).contains("U+00A0"));
  CHECK(slip_of({"./server", "--port\u00A080"}).contains("U+00A0"));
}

TEST_CASE("the same characters are left alone as data") {
  for (const char* script : {
           "echo 'a\u00A0b \u201Cc\u201D'",
           "echo \"a\\\"\u00A0b\"",
           "echo a\\\u00A0b",
           "echo \"$(echo \"a\u00A0b\") \u00A0 `echo \"\u00A0\"` ${A:-\"\u00A0\"}\"",
           "ls # a\u00A0b",
           "cat <<END\na\u00A0b\nEND",
           "echo it\u2019s 1\u20132 \u2014 done",
           "echo \U0001F469\u200D\U0001F4BB",
           "echo \xA0 \xE2\x80",
           "echo 'never closed \u00A0",
       }) {
    CAPTURE(script);
    CHECK(slip_of_script(script).empty());
  }
  CHECK(slip_of({"echo", "a\u00A0b", "\u201Cc\u201D", "--title=a\u00A0b"}).empty());
}

}  // namespace
}  // namespace pillion::config
