// Any bytes become well-formed records, the same ones however they arrive, and the secret is in none.

#include <cstdlib>

#include "logs/splitter.hpp"

namespace {

using namespace pillion::logs;

constexpr std::string_view secret = "hunter22";

std::string records_of(std::string_view bytes, std::size_t step) {
  Masks masks;
  add_secret(secret, masks);
  Splitter splitter(masks);
  Batch batch;
  batch.begin({}, Source::out);
  for (std::size_t at = 0; at < bytes.size(); at += step) splitter.feed(bytes.substr(at, step), batch);
  if (splitter.preview().contains(secret)) std::abort();
  splitter.finish(batch);
  const LineRange range = LineRange::parse(batch.records(), 0);
  if (range.end != batch.count() || range.records != batch.records() || range.records.contains(secret))
    std::abort();
  return std::string(range.records);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 2) return 0;
  const std::string_view piece(reinterpret_cast<const char*>(data + 1), size - 1);
  std::string bytes(piece);
  // Repeating lets a short input reach the rules for long lines.
  const bool is_long = data[0] == 0xff;
  while (is_long && bytes.size() < 4 * message_limit) bytes += piece;
  if (records_of(bytes, bytes.size()) != records_of(bytes, 1 + (data[0] % 37U))) std::abort();
  return 0;
}
