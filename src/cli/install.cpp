#include "os/install.hpp"

#include "base/exit_code.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"

namespace pillion::cli {

int install_command(const Arguments& arguments) {
  const Result<> installed = os::install_self(arguments.operand(0));
  return installed ? 0 : complain(installed.error(), exit_code::own_failure);
}

}  // namespace pillion::cli
