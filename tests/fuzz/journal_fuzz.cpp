// Whatever a segment holds, what is read from it is well-formed, in order and within the segment's numbers.

#include <cstdlib>

#include "logs/segment.hpp"

namespace {

using namespace pillion::logs;

bool is_consistent(const LineRange& range) {
  const LineRange again = LineRange::parse(range.records, range.first);
  return again.end == range.end && again.records == range.records;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const std::string_view bytes(reinterpret_cast<const char*>(data + 1), size - 1);
  LineNumber next = 100;
  const LineNumber end = next + (data[0] % 16U);
  for (const LineRange& range : numbered_ranges(bytes, next, end)) {
    if (range.first < next || range.empty() || range.end > end || !is_consistent(range)) std::abort();
    for (const auto direction : {Direction::forward, Direction::backward}) {
      if (!is_consistent(slice(range, range.first + 1, direction, data[0]))) std::abort();
    }
    next = range.end;
  }
  return 0;
}
