#include "proxy/body.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "http/head.hpp"
#include "support/convert_chunks.hpp"

namespace pillion::proxy {
namespace {

using test::convert_chunks;
using test::Converted;

TEST_CASE("chunks that arrive together leave as one, without extensions") {
  CHECK(convert_chunks("01;a=\"b c\"\r\nx\r\nF \t;e\r\n123456789abcdef\r\n000;z\r\nT:1\r\n\r\nnext",
                       Body::Output::chunked,
                       999) == Converted{"10\r\nx123456789abcdef\r\n0\r\nT: 1\r\n\r\n", "next", true});
}

TEST_CASE("broken chunks are refused, however they arrive") {
  for (const std::string& input : std::vector<std::string>{
           "\r\n", " 1\r\n", "+1\r\n", "0x1\r\n", "1 1\r\n", "g\r\n", "1\n", "1\rx", "1;a\nb\r\n",
           "1\r\nab\r\n", "1\r\na\n", "10000000000000000\r\n", "ffffffffffffffff\r\n", "0\r\n\n\n\n",
           "0\r\nno colon\r\n\r\n", "0\r\nA: 1\r\n folded\r\n\r\n", std::string(5000, '0'),
           "1;" + std::string(5000, 'e'), "0\r\nA: " + std::string(70'000, 'x')}) {
    CAPTURE(input.substr(0, 30));
    CHECK_FALSE(convert_chunks(input, Body::Output::chunked, 1));
    CHECK_FALSE(convert_chunks(input, Body::Output::chunked, input.size()));
  }
}

TEST_CASE("any chunks, read in any pieces and framed again, carry the same data") {
  std::minstd_rand random(1);
  for (int round = 0; round < 300; ++round) {
    std::string data;
    std::string input;
    for (auto chunks = random() % 6; chunks > 0; --chunks) {
      std::string chunk(1 + (random() % 40), 0);
      std::ranges::generate(chunk, [&] { return "0\r\n;a"[random() % 5]; });
      data += chunk;
      http::append_chunk_size(input, chunk.size());
      input += chunk + "\r\n";
    }
    input += random() % 2 == 0 ? "0\r\n\r\nnext" : "0\r\nT: 1\r\n\r\nnext";
    const Converted again = convert_chunks(input, Body::Output::chunked, 1 + (random() % 50)).value();
    CHECK(again.rest == "next");
    CHECK(convert_chunks(again.output, Body::Output::plain, 1 + (random() % 50)) ==
          Converted{data, "", true});
  }
}

}  // namespace
}  // namespace pillion::proxy
