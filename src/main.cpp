#include <cstdlib>

#include "cli/dispatch.hpp"

int main(int argc, char** argv) {
  // No exit handlers: nothing waits for a worker thread, and OpenSSL's would free what one still uses.
  std::_Exit(pillion::cli::dispatch({argv + 1, argv + argc}));
}
