#include "http/head.hpp"

#include <doctest/doctest.h>

namespace pillion::http {
namespace {

Parsed parse_whole(std::string_view bytes) {
  Head head;
  return parse_request(bytes, 0, head);
}

/// The first verdict other than incomplete, as the bytes come one by one.
Parsed parse_trickled(std::string_view bytes) {
  Head head;
  Parsed parsed = Parsed::incomplete;
  for (std::size_t seen = 0; seen < bytes.size() && parsed == Parsed::incomplete; ++seen) {
    parsed = parse_request(bytes.substr(0, seen + 1), seen, head);
  }
  return parsed;
}

TEST_CASE("a request's head is read up to its blank line") {
  const std::string bytes =
      "PATCH /a?b HTTP/1.1\r\nX-A:\t one two \r\nEmpty:\r\ncontent-length: 4\r\n\r\nbody";
  Head head;
  REQUIRE(parse_request(bytes, 0, head) == Parsed::complete);
  CHECK(head.method == "PATCH");
  CHECK(head.target == "/a?b");
  CHECK(head.size == bytes.size() - 4);
  CHECK(head.content_length == 4);
  CHECK(head.keep_alive);
  REQUIRE(head.fields.size() == 3);
  CHECK(head.fields[0].value == "one two");
  CHECK(head.fields[1].value.empty());
  CHECK(head.fields[2].kind == Field::Kind::framing);
  CHECK(parse_trickled(bytes) == Parsed::complete);
}

TEST_CASE("a head that could be read in two ways is malformed") {
  for (const std::string fields : {
           "Content-Length: 1\r\nTransfer-Encoding: chunked",
           "Transfer-Encoding: chunked\r\nContent-Length: 1",
           "Content-Length: 1\r\nContent-Length: 2",
           "Content-Length: 1, 2",
           "Content-Length: +1",
           "Content-Length: -1",
           "Content-Length: 0x1",
           "Content-Length: 1 1",
           "Content-Length:",
           "Content-Length: 18446744073709551616",
           "Content-Length : 1",
           "Transfer-Encoding: gzip, chunked",
           "Transfer-Encoding: identity",
           "Transfer-Encoding: xchunked",
           "Transfer-Encoding:",
           "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked",
           "A: 1\nContent-Length: 1",
           "A: 1\rContent-Length: 1",
           "A: 1\r\n folded",
           " A: 1",
           "Host: a\r\nHost: b",
       }) {
    CAPTURE(fields);
    CHECK(parse_whole("POST / HTTP/1.1\r\n" + fields + "\r\n\r\n") == Parsed::malformed);
    CHECK(parse_trickled("POST / HTTP/1.1\r\n" + fields + "\r\n\r\n") == Parsed::malformed);
  }
  CHECK(parse_whole("POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n") == Parsed::malformed);
  CHECK(parse_whole("PRI * HTTP/2.0\r\n\r\n") == Parsed::malformed);
  CHECK(parse_trickled("GET / HTTP/1.1\n\n") == Parsed::malformed);
  CHECK(parse_trickled("GET / HTTP/1.1\r\n\n") == Parsed::malformed);
  CHECK(parse_whole("GET / HTTP/1.1\r\n\n") == Parsed::malformed);
}

TEST_CASE("a head may be exactly as large as the limit") {
  std::string bytes = "GET / HTTP/1.1\r\nA: \r\n\r\n";
  bytes.insert(bytes.size() - 4, head_limit - bytes.size(), 'x');
  CHECK(parse_whole(bytes + "more") == Parsed::complete);
  CHECK(parse_trickled(bytes) == Parsed::complete);
  bytes.insert(5, "x");
  CHECK(parse_whole(bytes) == Parsed::too_large);
  CHECK(parse_trickled(bytes) == Parsed::too_large);
}

TEST_CASE("a response needs no reason") {
  Head head;
  for (const std::string_view bytes : {"HTTP/1.0 204\r\nA: 1\r\n\r\n", "HTTP/1.0 204 \r\nA: 1\r\n\r\n"}) {
    REQUIRE(parse_response(bytes, 0, head) == Parsed::complete);
    CHECK(head.status == 204);
    CHECK(head.reason.empty());
    CHECK(head.size == bytes.size());
    CHECK_FALSE(head.keep_alive);
  }
}

}  // namespace
}  // namespace pillion::http
