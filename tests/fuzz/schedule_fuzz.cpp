// Any text is refused, or gives times that only rise, through a change of the clocks too.

#include <cstdlib>

#include "calendar/zone.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace pillion::calendar;
  static const Zone zone = Zone::named("Australia/Lord_Howe").value();
  const auto schedule = parse_schedule({data, size});
  if (!schedule) return 0;
  Time time = parse_time("2027-04-04T01:15:00+11:00").value();
  for (int count = 0; count < 3; ++count) {
    const auto next = zone.next(*schedule, time);
    if (!next) break;
    if (*next <= time) std::abort();
    time = *next;
  }
  return 0;
}
