#include "base/version.hpp"

namespace pillion {

std::string_view version() { return PILLION_VERSION; }

}  // namespace pillion
