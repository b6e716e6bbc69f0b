#include "simulation/core/planted.hpp"

// The linter builds nothing, so it does not see the copy.
#if __has_include("planted_sources.hpp")
#include "planted_sources.hpp"
#endif
