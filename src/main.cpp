#include "cli/dispatch.hpp"
#include "os/inheritance.hpp"

int main(int argc, char** argv) {
  pillion::os::use_built_in_name_services();
  return pillion::cli::dispatch({argv + 1, argv + argc});
}
