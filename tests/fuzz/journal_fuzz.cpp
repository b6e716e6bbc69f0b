// Whatever a segment holds, what is read from it is well-formed, in order and within the segment's numbers.

#include <cstdlib>

#include "logs/segment.hpp"

namespace {

using namespace pillion::logs;

bool is_consistent(const Run& run) {
  const Run again = Run::parse(run.records, run.first);
  return again.end == run.end && again.records == run.records;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const std::string_view bytes(reinterpret_cast<const char*>(data + 1), size - 1);
  LineNumber next = 100;
  const LineNumber end = next + (data[0] % 16U);
  for (const Run& run : numbered_runs(bytes, next, end)) {
    if (run.first < next || run.empty() || run.end > end || !is_consistent(run)) std::abort();
    for (const auto direction : {Direction::forward, Direction::backward}) {
      if (!is_consistent(slice(run, run.first + 1, direction, data[0]))) std::abort();
    }
    next = run.end;
  }
  return 0;
}
