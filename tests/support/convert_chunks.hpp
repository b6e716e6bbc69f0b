#pragma once

#include <algorithm>

#include "proxy/body.hpp"

namespace pillion::test {

struct Converted {
  std::string output;
  std::string rest;
  bool done = false;

  bool operator==(const Converted&) const = default;
};

/// Reads chunks in pieces of `step` bytes. Nothing if they are broken.
inline std::optional<Converted> convert_chunks(std::string input, proxy::Body::Output output,
                                               std::size_t step) {
  proxy::Body body = proxy::Body::in_chunks(output);
  Converted result;
  for (std::size_t at = 0; at < input.size(); at += step) {
    os::Bytes bytes = os::Bytes(input).subspan(at, std::min(step, input.size() - at));
    const auto piece = body.convert(bytes, result.output);
    if (!piece) return std::nullopt;
    result.output.append(piece->data).append(piece->after);
    result.rest += os::as_text(bytes);
  }
  result.done = body.done();
  return result;
}

}  // namespace pillion::test
