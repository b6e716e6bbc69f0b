#include "cli/locate.hpp"
#include "cli/output.hpp"
#include "control/status_table.hpp"

namespace pillion::cli {

int status_command(const Arguments& arguments) {
  const auto pillion = find_pillion(arguments);
  if (!pillion) return complain(pillion.error());
  const auto status = pillion->get("/status");
  return print_or_complain(!status || arguments.value("json") == "true" ? status
                                                                        : control::status_table(*status));
}

}  // namespace pillion::cli
