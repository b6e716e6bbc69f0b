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
constexpr std::array sidecar_options{Option{
    "check", 0, {}, "Exit as soon as it could serve: for an init container that fails on a bad setting"}};
constexpr std::array control_options{file_option};
constexpr Option all_option{"all", 0, {}, "Every process, in place of names"};
constexpr std::array order_options{all_option, file_option};
constexpr std::array start_options{
    Option{"all", 0, {}, "Every process but the jobs that are done, or wait for a command or a time"},
    Option{"wait", 0, {}, "Wait until it has ended, and fail if it failed: for a job"}, file_option};
constexpr std::array restart_options{Option{"all", 0, {}, "Every process that is neither idle nor a job"},
                                     file_option};
constexpr std::array status_options{all_option, Option{"json", 0, {}, "Print JSON"}, file_option};
constexpr std::array logs_options{
    Option{"follow", 'f', {}, "Go on printing new lines"},
    Option{"lines",
           'n',
           {Shape::text, "N"},
           "Begin this many lines before the end (default: all; 10 with -f and no --since)"},
    Option{"since",
           0,
           {Shape::text, "TIME"},
           "Only from then on: an age such as 12h, or 22:00, yesterday, a date or RFC 3339"},
    Option{"until", 0, {Shape::text, "TIME"}, "Only up to then"},
    Option{"grep",
           0,
           {Shape::text, "REGEX"},
           "Only the lines in which this is found; (?i) in front ignores case"},
    Option{"level",
           0,
           {Shape::choice, "trace|debug|info|notice|warning|error|fatal"},
           "Only this level and above"},
    Option{"json", 0, {}, "Print an object for each line, as the json console does"},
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
    {"up", "[FILE]", 0, 1, "Supervise the processes of pillion.toml, a Procfile or a supervisord.conf", mode_command<Mode::up>, scope::up, up_options},
    {"status", "[NAME...]", 0, Command::many, "Show the processes and the servers; with names, exit 3 unless each is well", status_command, scope::control, status_options},
    {"top", "", 0, 0, "Watch and control the processes in a live table", top_command, scope::control, control_options},
    {"logs", "[NAME...]", 0, Command::many, "Print or search the lines of some processes, or all", logs_command, scope::control, logs_options},
    {"start", "NAME...", 0, Command::many, "Start processes, and wait until they are ready", order_command, scope::control, start_options},
    {"stop", "NAME...", 0, Command::many, "Stop processes, and wait until they are gone", order_command, scope::control, order_options},
    {"restart", "NAME...", 0, Command::many, "Replace the children of processes, one at a time", order_command, scope::control, restart_options},
    {"scale", "NAME=N...", 1, config::limits::processes, "Change how many copies of a process run", scale_command, scope::control, control_options},
    {"signal", "NAME... SIGNAL", 1, Command::many, "Send a signal to processes", order_command, scope::control, order_options},
    {"exec", "NAME -- COMMAND...", 2, Command::many, "Run a command with a process's variables, folder and user", exec_command, scope::control, control_options},
    {"reload", "", 0, 0, "Read the file again, and restart what changed", control_command, scope::control, control_options},
    {"drain", "", 0, 0, "Have Pinboard place no new id here", control_command, scope::control, control_options},
    {"down", "", 0, 0, "Shut Pillion down, and wait", down_command, scope::control, control_options},
    {"check", "[FILE]", 0, 1, "Validate a file and print the plan, with secrets hidden", check_command, scope::up, check_options},
    {"import", "FILE", 1, 1, "Print the pillion.toml that does what a supervisord.conf or a Procfile does", import_command},
    {"doctor", "[FILE]", 0, 1, "Find what is wrong on the way to Core, Pinboard or OTLP", doctor_command, scope::up},
    {"sidecar", "", 0, 0, "Kubernetes: talk to Core and Pinboard for the pod's shims", mode_command<Mode::sidecar>, scope::sidecar, sidecar_options},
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
