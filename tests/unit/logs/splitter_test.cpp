#include "logs/splitter.hpp"

#include <doctest/doctest.h>

#include <random>

#include "base/text.hpp"

namespace pillion::logs {
namespace {

using Texts = std::vector<std::string>;

Masks masks_for(const Texts& secrets) {
  Masks masks;
  for (const std::string& secret : secrets) add_secret(secret, masks);
  return masks;
}

Texts messages_of(const Texts& chunks, const Texts& secrets = {}) {
  Masks masks = masks_for(secrets);
  Splitter splitter(masks);
  Batch batch;
  batch.begin({}, Source::out);
  for (const std::string& chunk : chunks) splitter.feed(chunk, batch);
  splitter.finish(batch);
  REQUIRE(LineRange::parse(batch.records(), 0).end == batch.count());
  Texts messages;
  for (auto records = batch.records(); !records.empty();)
    messages.emplace_back(Record::take(records).message);
  return messages;
}

std::string repeated(std::string_view text, std::size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

TEST_CASE("lines end with LF or CRLF, may be blank, and the last needs no end") {
  CHECK(messages_of({"a\n\nb\tc\r\nd\r\r\nlast"}) == Texts{"a", "", "b\tc", "d", "last"});
  CHECK(messages_of({"a\n\x1b[0m"}) == Texts{"a"});
}

TEST_CASE("a progress line keeps its last state") {
  CHECK(messages_of({"10%\r50%\r", "100%\r\n"}) == Texts{"100%"});
  CHECK(messages_of({"working\r\x1b[Kdone\n1\r2\r"}) == Texts{"done", "2"});
}

TEST_CASE("escape sequences and control characters go") {
  CHECK(messages_of({"\x1b[1;31mred\x1b[0m \x1b(Bx\x1b=y\n"}) == Texts{"red xy"});
  CHECK(messages_of({"\x1b]0;title\aa\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\\n"}) == Texts{"alink"});
  CHECK(messages_of({std::string("a\0b\b\x7f\xc2\x9b\xc2\xa0\n", 10)}) == Texts{"ab\u00a0"});
}

TEST_CASE("an unterminated sequence costs no other line") {
  CHECK(messages_of({"a\x1b]0;never\nb\x1b[1\nc\x1b\nd\n"}) == Texts{"a", "b", "c", "d"});
}

TEST_CASE("invalid UTF-8 is replaced, and a character may span reads") {
  CHECK(messages_of({"a\xffz\n\xc3", "\xa9\n\xe6\x97"}) == Texts{"a\ufffdz", "é", "\ufffd"});
}

TEST_CASE("a long line is split between characters and loses nothing") {
  CHECK(messages_of({std::string(message_limit, 'x') + '\n'}).size() == 1);
  CHECK(messages_of({std::string(message_limit + 1, 'x') + '\n'}).back() == "x");
  const std::string line = "x" + repeated("日本語😀", 20'000);
  const Texts pieces = messages_of({line + '\n'}, {"some secret"});
  CHECK(join(pieces, "") == line);
  CHECK(pieces.size() == 17);
}

TEST_CASE("a secret is hidden across reads and colour codes") {
  CHECK(messages_of({"a hunt", "er22 b hun\x1b[1mter22\n"}, {"hunter22"}) == Texts{"a *** b ***"});
  CHECK(messages_of({"pin 123\n"}, {"123", "", " "}) == Texts{"pin ***"});
}

TEST_CASE("secrets that overlap leave nothing of either") {
  CHECK(messages_of({"<abcdefghij>\n"}, {"abcdef", "abcdefg", "efghij"}) == Texts{"<***>"});
}

TEST_CASE("a secret is hidden wherever a long line is cut") {
  for (const std::size_t edge : {message_limit, 3 * message_limit}) {
    for (std::size_t lead = edge - 25; lead <= edge; ++lead) {
      const std::string padding(lead, 'x');
      const Texts pieces =
          messages_of({padding, "top-secret-value", padding}, {"top-secret", "secret-value"});
      CHECK((join(pieces, "") == (padding + "***").append(padding)));
    }
  }
}

TEST_CASE("each line of a secret is hidden, but not its punctuation") {
  const std::string key = "{\r\n  \"key\": \"AAAA\"\r\n}\r\n";
  CHECK(messages_of({key + "{}\n"}, {key}) == Texts{"{", "  ***", "}", "{}"});
}

TEST_CASE("secrets of any length are found at any offset") {
  Texts secrets;
  for (std::size_t size = 30; size > 0; --size) {
    secrets.push_back(static_cast<char>('A' + size) + std::string(size - 1, '-'));
    for (std::size_t lead = 0; lead < 20; ++lead) {
      for (const std::string& secret : {secrets.front(), secrets.back()}) {
        CHECK(messages_of({std::string(lead, '.') + secret}, secrets) ==
              Texts{std::string(lead, '.') + "***"});
      }
    }
  }
}

TEST_CASE("a preview holds back what may become a secret or a character") {
  Masks masks = masks_for({"hunter22"});
  Splitter splitter(masks);
  Batch batch;
  splitter.feed("key: hunt", batch);
  CHECK(splitter.preview() == "key: ");
  splitter.feed("er22 \xc3", batch);
  CHECK(splitter.preview() == "key: *** ");
}

TEST_CASE("any chunking gives the same lines") {
  const Texts parts{"\n",   "\r",       "\r\n", "\x1b",        "[",  "1;2",      "m",
                    "]",    "\a",       "\\",   "plain text ", "é",  "日",       "\xc2",
                    "\x85", "\xf0\x9f", {'\0'}, "hunter",      "22", "hunter22", repeated("long日", 2500)};
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const std::size_t lowest = seed % 4 == 0 ? 10 : 0;  // Some streams are one very long line.
    std::string stream;
    for (int count = 0; count < 50; ++count) stream += parts[lowest + (random() % (parts.size() - lowest))];
    Texts chunks;
    for (std::size_t at = 0; at < stream.size(); at += chunks.back().size()) {
      const bool in_long_part = stream.compare(at, 70, parts.back(), 0, 70) == 0;
      chunks.push_back(stream.substr(at, 1 + (random() % (in_long_part ? 9000 : 6))));
    }
    const Texts whole = messages_of({stream}, {"hunter22"});
    CHECK((messages_of(chunks, {"hunter22"}) == whole));
    CHECK(!join(whole, "\n").contains("hunter22"));
  }
}

}  // namespace
}  // namespace pillion::logs
