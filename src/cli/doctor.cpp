#include "control/doctor.hpp"

#include <utility>

#include "base/exit_code.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"
#include "config/load.hpp"
#include "control/remote.hpp"

namespace pillion::cli {
namespace {

std::string_view mark_of(control::Finding::Verdict verdict) {
  switch (verdict) {
    case control::Finding::Verdict::ok: return "ok";
    case control::Finding::Verdict::warning: return "note";
    case control::Finding::Verdict::fault: return "FAIL";
  }
  std::unreachable();
}

}  // namespace

int doctor_command(const Arguments& arguments) {
  const auto config = config::load({.flags = arguments.flags,
                                    .environment = config::current_environment(),
                                    .file = arguments.operand(0),
                                    .needs_file = false},
                                   config::Missing::warning);
  if (!config) return complain(config.error(), exit_code::bad_configuration);
  std::signal(SIGPIPE, SIG_IGN);  // A server that hangs up is a finding.

  const auto location = config::locate(arguments.flags, config::current_environment(), config->file);
  const auto running = control::Remote::find(location.value_or(config::Location{}));
  int status = 0;
  const auto report = [&](const control::Finding& finding) {
    print(format("{:<5} {}: {}\n", mark_of(finding.verdict), finding.subject, printable(finding.text)));
    if (finding.verdict == control::Finding::Verdict::fault) status = 1;
  };
  for (const std::string& warning : config->warnings)
    report({control::Finding::Verdict::warning, "Settings", warning});
  control::examine(*config, running ? running->get("/status").value_or("") : "", report);
  return status;
}

}  // namespace pillion::cli
