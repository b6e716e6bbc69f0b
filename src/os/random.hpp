#pragma once

#include <cstddef>
#include <string>

namespace pillion::os {

/// `bytes` (256 at most) of the kernel's randomness, as hexadecimal. Fit for secrets.
std::string random_hex(std::size_t bytes);

}  // namespace pillion::os
