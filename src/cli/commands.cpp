#include <array>

#include "base/exit_code.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"
#include "config/limits.hpp"
#include "os/install.hpp"

namespace pillion::cli {
namespace {

using config::Mode;
using config::Shape;
namespace scope = config::scope;

constexpr Option file_option{
    "file", 0, {Shape::path, "FILE"}, "The file or folder that `pillion up` was given"};

constexpr std::array up_options{
    Option{"scale", 0, {Shape::list, "NAME=N"}, "Run this many copies, in place of the file's count"},
    Option{"only", 0, {Shape::list, "NAME"}, "Have only these processes, and those that they come after"}};
constexpr std::array check_options{
    up_options[0], up_options[1],
    Option{"from", 0, {Shape::text, "TIME"}, "Show the times of schedules after this one, in RFC 3339"}};
constexpr std::array control_options{file_option};
constexpr std::array start_options{
    Option{"wait", 0, {}, "Wait until it has ended, and fail if it failed: for a job"}, file_option};
constexpr std::array status_options{Option{"json", 0, {}, "Print JSON"}, file_option};
constexpr std::array logs_options{
    Option{"follow", 'f', {}, "Go on printing new lines"},
    Option{
        "lines", 'n', {Shape::text, "N"}, "Begin this many lines before the end (default: all; 10 with -f)"},
    file_option};

template <Mode mode>
int mode_command(const Arguments& arguments) {
  return supervise_as(mode, arguments);
}

int install_command(const Arguments& arguments) {
  const Result<> installed = os::install_self(arguments.operand(0));
  return installed ? 0 : complain(installed.error(), exit_code::own_failure);
}

// clang-format off
constexpr auto all_commands = std::to_array<Command>({
    {"run", "-- COMMAND...", 1, Command::rest, "Wrap one command", mode_command<Mode::run>, scope::run},
    {"up", "[FILE]", 0, 1, "Supervise the processes of pillion.toml or a Procfile", mode_command<Mode::up>, scope::up, up_options},
    {"status", "", 0, 0, "Show the processes, and the health of Core and Pinboard", status_command, scope::control, status_options},
    {"logs", "[NAME]", 0, 1, "Print the lines of one process or all", logs_command, scope::control, logs_options},
    {"start", "NAME", 1, 1, "Start a process, and wait until it is ready", control_command, scope::control, start_options},
    {"stop", "NAME", 1, 1, "Stop a process, and wait until it is gone", control_command, scope::control, control_options},
    {"restart", "NAME", 1, 1, "Replace a process's children, one at a time", control_command, scope::control, control_options},
    {"scale", "NAME=N...", 1, config::limits::processes, "Change how many copies of a process run", scale_command, scope::control, control_options},
    {"signal", "NAME SIGNAL", 2, 2, "Send a signal to a process", control_command, scope::control, control_options},
    {"reload", "", 0, 0, "Read the file again, and restart what changed", control_command, scope::control, control_options},
    {"drain", "", 0, 0, "Have Pinboard place no new id here", control_command, scope::control, control_options},
    {"check", "[FILE]", 0, 1, "Validate a file and print the plan, with secrets hidden", check_command, scope::up, check_options},
    {"doctor", "[FILE]", 0, 1, "Find what is wrong on the way to Core or Pinboard", doctor_command, scope::up},
    {"sidecar", "", 0, 0, "Kubernetes: talk to Core and Pinboard for the pod's shims", mode_command<Mode::sidecar>, scope::sidecar},
    {"shim", "-- COMMAND...", 1, Command::rest, "Kubernetes: wrap one command, and report to the sidecar", mode_command<Mode::shim>, scope::shim},
    {"install", "DIR", 1, 1, "Copy this program to DIR/pillion", install_command},
});
// clang-format on

}  // namespace

std::span<const Command> commands() { return all_commands; }

std::vector<Option> Command::options() const {
  std::vector<Option> all(own_options.begin(), own_options.end());
  for (const config::Section& section : config::sections()) {
    for (const config::Setting& setting : section.settings) {
      if (setting.flag.empty() || (setting.scope & settings) == 0) continue;
      all.push_back({setting.flag, 0, setting.field.form, setting.help, section.title, setting.variable,
                     setting.fallback, setting.secret_variable});
    }
  }
  return all;
}

std::string Arguments::value(std::string_view flag) const {
  const auto found = flags.find(flag);
  return found == flags.end() ? "" : found->second.back();
}

}  // namespace pillion::cli
