#pragma once

#include <string>
#include <vector>

#include "config/dotenv.hpp"
#include "config/load.hpp"
#include "config/setting.hpp"

/// The steps of `load`, in their order. Each reports to `problems`, so that the next can still run.
/// A Config's processes are in the order of the Sources'.
namespace pillion::config {

enum class Format { toml, procfile, supervisord };

/// Everything that the user wrote, with the strongest source's value for each setting.
struct Sources {
  std::string file{};    ///< Absolute. Empty if there is none.
  std::string folder{};  ///< The file's, or for `up` with no file the working directory.
  Format format = Format::toml;
  std::string dotenv_file{};  ///< The .env beside a Procfile, spelled as the Procfile is in messages.
  Dotenv dotenv{};
  Values globals{};
  /// Secrets given as a variable's value, by the key of their file's setting, which is then not in `globals`.
  Values secrets{};
  std::vector<ProcessValues> processes{};
  bool file_was_read = true;  ///< If not, what seems to be missing may be in the file.

  bool is_procfile() const { return format == Format::procfile; }
};

/// sources.cpp: takes the settings of this scope from the file, the variables and the flags.
Sources gather(const Request& request, Scope scope, Problems& problems);

/// processes.cpp: one Process for each of the sources'. `secrets` are kept out of their variables.
std::vector<Process> resolve_processes(const Request& request, const Sources& sources,
                                       const std::vector<std::string>& secrets, Problems& problems);

/// scale.cpp: takes the counts that `--scale` gives, and reports a process with the name of a copy.
void resolve_scale(const Request& request, Config& config, Problems& problems);

/// order.cpp: reports the names in `after` that no process has, and each cycle.
void check_order(const std::vector<Process>& processes, const std::vector<ProcessValues>& written,
                 Problems& problems);

/// places.cpp: gives the worker's name, the state directory and the socket their defaults, where nothing set
/// them.
void default_places(const Request& request, const Sources& sources, Draft& draft);

/// servers.cpp: turns Core and Pinboard on in the draft's Config, where they are wanted, with their secrets.
/// Reports what either would refuse.
void resolve_servers(const Request& request, const Sources& sources, Draft& draft, Problems& problems);

/// commands.cpp: reports what is wrong with a command on any machine: a mistyped character, too many bytes,
/// or variables that its shell would drop.
void check_commands(const Config& config, const std::vector<ProcessValues>& written, Problems& problems);

/// ports.cpp: reports each port that is given twice. It is an error if both would surely hold it at once.
/// Otherwise they may take turns, which gets a warning if `warn_of_turns`.
void check_ports(const Config& config, const Sources& sources, bool warn_of_turns, Problems& problems);

/// machine.cpp: looks on this machine for each process's folder, user and programs, and blocks on that. What
/// is missing gets a warning if something that runs earlier may create it, or if `only_warn`.
void check_machine(const Config& config, const std::vector<ProcessValues>& written, bool only_warn,
                   Problems& problems);

/// only.cpp: with `--only`, leaves out all but the processes that it names and those that they come after.
void keep_only_chosen(const Request& request, Config& config, Problems& problems);

}  // namespace pillion::config
