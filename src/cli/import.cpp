#include "config/import.hpp"

#include "base/exit_code.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"

namespace pillion::cli {

int import_command(const Arguments& arguments) {
  const auto imported = config::import_file(arguments.operand(0), config::current_environment());
  if (!imported) return complain(imported.error(), exit_code::bad_configuration);
  const int status = print(imported->toml);
  for (const std::string& warning : imported->warnings) log::warning("{}", warning);
  return status;
}

}  // namespace pillion::cli
