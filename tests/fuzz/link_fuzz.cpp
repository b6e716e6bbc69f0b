#include <cstdlib>
#include <string_view>

#include "link/messages.hpp"

/// Whatever can be decoded can be encoded and decoded again.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace pillion::link;
  const std::string_view text(data, size);
  if (const auto message = decode_from_shim(text); message && !decode_from_shim(encode(*message)))
    std::abort();
  if (const auto message = decode_from_sidecar(text); message && !decode_from_sidecar(encode(*message)))
    std::abort();
  return 0;
}
