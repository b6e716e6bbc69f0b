// Whatever the proxy passes on must read the same way again, and must not depend on how the bytes arrived.

#include <cstdlib>

#include "../support/convert_chunks.hpp"
#include "base/text.hpp"
#include "proxy/rewrite.hpp"

namespace {

using namespace pillion;
using proxy::Body;

void require(bool condition) {
  if (!condition) std::abort();
}

void check_chunks(const std::string& input, std::size_t step) {
  const auto complete = [](const std::string& bytes, Body::Output output, std::size_t piece) {
    const auto converted = test::convert_chunks(bytes, output, piece);
    return converted && converted->done ? converted : std::nullopt;
  };
  const auto whole = complete(input, Body::Output::plain, input.size());
  require(whole == complete(input, Body::Output::plain, step));
  if (!whole) return;
  const std::string framed = complete(input, Body::Output::chunked, step).value().output;
  require(complete(framed + whole->rest, Body::Output::plain, framed.size()) == whole);
}

/// True if `head` is complete, which must not depend on the size of the reads.
bool parse_both_ways(decltype(http::parse_request) parse, std::string_view input, std::size_t step,
                     http::Head& head) {
  auto stepwise = http::Parsed::incomplete;
  for (std::size_t seen = 0; seen < input.size() && stepwise == http::Parsed::incomplete; seen += step) {
    stepwise = parse(input.substr(0, seen + step), seen, head);
  }
  const bool complete = parse(input, 0, head) == http::Parsed::complete;
  require(complete == (stepwise == http::Parsed::complete));
  return complete;
}

void check_request(std::string_view input, std::size_t step) {
  http::Head head;
  if (!parse_both_ways(http::parse_request, input, step, head)) return;
  std::string sent;
  proxy::append_request_head(sent, head);
  require(!lower_case(sent).contains("\npinboard-proxy-secret:"));
  http::Head again;
  require(http::parse_request(sent, 0, again) == http::Parsed::complete && again.size == sent.size());
  require(again.target == head.target && again.chunked == head.chunked);
  require(again.content_length == head.content_length);
}

void check_response(std::string_view input, std::size_t step) {
  http::Head head;
  if (!parse_both_ways(http::parse_response, input, step, head) || head.status < 100) return;
  std::string sent;
  proxy::append_response_head(sent, head, head.chunked, {});
  http::Head again;
  require(http::parse_response(sent, 0, again) == http::Parsed::complete && again.size == sent.size());
  require(again.status == head.status);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // Near the limit, the space after each colon can make a rewritten head too large.
  if (size > http::head_limit / 2) return -1;
  const std::string input(reinterpret_cast<const char*>(data), size);
  const std::size_t step = 1 + (size % 7);
  check_request(input, step);
  check_response(input, step);
  check_chunks(input, step);
  return 0;
}
