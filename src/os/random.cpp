#include "os/random.hpp"

#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "base/format.hpp"

namespace pillion::os {

std::string random_hex(std::size_t bytes) {
  std::vector<unsigned char> random(bytes);
  if (::getentropy(random.data(), random.size()) != 0) std::abort();  // A guessable secret is worse.
  std::string hex;
  for (const unsigned char byte : random) hex += format("{:02x}", byte);
  return hex;
}

}  // namespace pillion::os
