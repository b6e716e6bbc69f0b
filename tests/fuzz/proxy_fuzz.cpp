// Whatever the proxy passes on must read the same way again, and must not depend on how the bytes arrived.

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"
#include "proxy/body.hpp"
#include "proxy/rewrite.hpp"

namespace {

using namespace pillion;
using proxy::Body;

void require(bool condition) {
  if (!condition) std::abort();
}

struct Chunks {
  std::string output;
  std::size_t unused = 0;

  bool operator==(const Chunks&) const = default;
};

/// Nothing unless the body is complete.
std::optional<Chunks> convert(std::string input, Body::Output output, std::size_t step) {
  Body body = Body::in_chunks(output);
  Chunks result;
  for (std::size_t at = 0; at < input.size(); at += step) {
    http::Bytes bytes = http::Bytes(input).subspan(at, std::min(step, input.size() - at));
    const auto piece = body.convert(bytes, result.output);
    if (!piece) return std::nullopt;
    result.output.append(piece->data).append(piece->after);
    result.unused += bytes.size();
  }
  return body.done() ? std::optional(result) : std::nullopt;
}

void check_chunks(const std::string& input, std::size_t step) {
  const auto whole = convert(input, Body::Output::plain, input.size());
  require(whole == convert(input, Body::Output::plain, step));
  if (!whole) return;
  const std::string framed = convert(input, Body::Output::chunked, step).value().output;
  require(convert(framed, Body::Output::plain, framed.size()) == Chunks{whole->output, 0});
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

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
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
