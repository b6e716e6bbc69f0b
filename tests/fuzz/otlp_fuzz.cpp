// Whatever a receiver answers, and whatever a line holds: a reason is safe to show, and a level is found.

#include <cstdlib>

#include "base/text.hpp"
#include "logs/level.hpp"
#include "otlp/reply.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace pillion;
  const std::string input(data, size);
  for (const int status : {200, 400, 429}) {
    for (const char* type : {"application/x-protobuf", "application/json"}) {
      const otlp::Reply reply =
          otlp::read_reply(http::Response{status, {{"content-type", type}, {"retry-after", input}}, input},
                           {{"Key", "a secret"}}, {});
      if (reply.message != printable(reply.message) || reply.retry_after > 1h) std::abort();
    }
  }
  logs::Levels levels;
  for (const std::string_view line : split(input, '\n')) {
    const std::vector<char> alone(line.begin(), line.end());  // So that a read past its end is noticed.
    if (levels.of({"", logs::Source::err, {alone.data(), alone.size()}}) > logs::Level::fatal) std::abort();
  }
  return 0;
}
