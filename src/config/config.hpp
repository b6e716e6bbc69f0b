#pragma once

#include <csignal>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/names.hpp"
#include "base/secret.hpp"
#include "base/time.hpp"
#include "base/url.hpp"
#include "os/limits.hpp"

/// The resolved settings: validated, with defaults applied and paths absolute.
/// The settings reference says what each one means.
namespace pillion::config {

using Environment = std::map<std::string, std::string, std::less<>>;

enum class Mode { run, up, sidecar, shim };
enum class Console { raw, prefix, json, off };
enum class ProcessType { endless, progressive };
enum class Start { now, on_command };
enum class Restart { never, on_failure, always };
enum class Capture { both, stdout_only, stderr_only, none };
enum class Instances { shared, stateless, per_id };
enum class Replace { stop_first, start_first };
enum class Overlap { skip, queue };
enum class Takeover { wind_down, deny };

constexpr auto names_of(Console) { return names("raw", "prefix", "json", "off"); }
constexpr auto names_of(ProcessType) { return names("endless", "progressive"); }
constexpr auto names_of(Start) { return names("now", "on-command"); }
constexpr auto names_of(Restart) { return names("never", "on-failure", "always"); }
constexpr auto names_of(Capture) { return names("both", "stdout", "stderr", "none"); }
constexpr auto names_of(Instances) { return names("shared", "stateless", "per-id"); }
constexpr auto names_of(Replace) { return names("stop-first", "start-first"); }
constexpr auto names_of(Overlap) { return names("skip", "queue"); }
constexpr auto names_of(Takeover) { return names("wind_down", "deny"); }

inline bool wraps_command(Mode mode) { return mode == Mode::run || mode == Mode::shim; }

struct Command {
  std::vector<std::string> argv{};  ///< For a string: /bin/sh, -c and the string.
  bool through_shell = false;

  bool operator==(const Command&) const = default;
};

/// Succeeds on a 2xx, and a GET also on a 3xx. "$PORT" in the URL stands for the process's port.
struct HttpAction {
  std::string method = "GET";
  std::string url{};

  bool operator==(const HttpAction&) const = default;
};

/// Succeeds when a connection is accepted. "$PORT" in the address stands for the process's port.
struct TcpAction {
  std::string address{};
  /// The server must also take the connection from its backlog, which it shows by closing it.
  bool awaits_close = false;

  bool operator==(const TcpAction&) const = default;
};

/// A probe's check or a hook. A command runs with the process's user, directory and environment.
using Action = std::variant<HttpAction, TcpAction, Command>;

/// Null unless the optional Action is set, and of this kind.
template <typename Kind>
auto* action_as(auto& action) {
  return action ? std::get_if<Kind>(&*action) : nullptr;
}

struct Probe {
  std::optional<Action> action{};  ///< None for `notify`: the child itself says READY=1.
  Duration interval = 5s;          ///< Between checks, once one has passed. Until then they come faster.
  Duration timeout = 2s;
  unsigned failures = 3;  ///< In a row, before the probe counts as failed.

  bool operator==(const Probe&) const = default;
};

struct Size {
  std::uint64_t bytes = 0;

  bool operator==(const Size&) const = default;
};

struct Umask {
  std::uint16_t bits = 0;

  bool operator==(const Umask&) const = default;
};

/// Where one stream of a process is written, in place of its own stream of the console.
struct OutputFile {
  static constexpr std::string_view console_out = "/dev/stdout";
  static constexpr std::string_view console_err = "/dev/stderr";
  static constexpr std::string_view nowhere = "/dev/null";

  std::string path{};
  Size max_size{50U << 20U};  ///< 0 for a file that is never rotated.
  unsigned backups = 10;
  bool is_for_stderr = false;

  bool is_console() const { return path == console_out || path == console_err; }
  bool is_real() const { return !path.empty() && !is_console() && path != nowhere; }
  bool operator==(const OutputFile&) const = default;
};

inline constexpr int default_priority = 999;

/// A reload replaces the children of a process exactly when this changed; but see `same_children`.
struct Process {
  std::string name{};  ///< 1 to 128 printable characters, with no "/".
  Command command{};
  ProcessType type = ProcessType::endless;
  Start start = Start::now;
  Restart restart = Restart::never;
  std::optional<unsigned> max_restarts{};
  int stop_signal = SIGTERM;
  Duration stop_timeout = 90s;
  std::optional<Action> stop{};  ///< `stop_command`, or a POST to `stop_url`.
  std::vector<std::string> after{};
  std::optional<Probe> ready{};
  std::optional<Probe> live{};
  bool essential = false;
  bool daemon = false;
  Capture capture = Capture::both;
  std::vector<std::string> mask{};  ///< Names of variables.
  std::optional<Duration> timeout{};
  std::vector<int> ok_codes{0};
  std::string dir{};   ///< Empty for Pillion's own.
  std::string user{};  ///< A name or uid, with an optional ":group". Empty for Pillion's own.
  Environment env{};   ///< Added to Pillion's environment: `env_file`, then `env`.
  bool pty = false;
  std::vector<std::string> namespaces{};  ///< Each begins with "/".
  std::optional<std::uint16_t> port{};
  Instances instances = Instances::shared;
  std::optional<Action> evict{};  ///< `evict_command`, or a DELETE to `evict_url`, before the id is added.
  Duration idle_timeout = 5min;
  bool strip_prefix = false;

  bool from_procfile = false;
  bool env_has_port = false;  ///< A value of `env` was made from ${PORT}, which is the first copy's.
  unsigned replicas = 1;
  std::optional<HostPort> expose{};
  Replace replace = Replace::stop_first;
  Duration start_timeout = 60s;

  std::string
      schedule{};  ///< As `calendar::parse_schedule` reads it. It makes the process an `on_command` job.
  std::string timezone{};  ///< Empty for Pillion's own.
  Overlap overlap = Overlap::skip;
  bool catch_up = false;

  bool shares_on_failure = false;  ///< It is from the top of the file, and runs in the file's folder.
  std::optional<Umask> umask{};
  std::optional<std::int16_t> nice{};
  std::optional<Command> on_failure{};
  std::optional<Size> max_memory{};
  std::vector<os::Limit> limits{};

  std::optional<Duration> min_uptime{};
  std::optional<unsigned> start_retries{};
  std::optional<int> priority{};
  bool keep_leftovers = false;
  bool stop_as_group = false;
  bool merge_stderr = false;
  bool expand = false;
  std::vector<OutputFile> output_files{};  ///< At most one for each stream.
  /// With `expand`, the command with its references, which is all that may be shown.
  std::optional<Command> written_command{};

  int rank() const { return priority.value_or(default_priority); }
  bool is_job() const { return type == ProcessType::progressive; }
  bool takes_requests() const { return expose || !namespaces.empty(); }
  bool is_per_id() const { return !namespaces.empty() && instances == Instances::per_id; }
  bool operator==(const Process&) const = default;
};

struct Core {
  Url url{};
  SecretSource token{};
  std::string worker_name{};
  std::string host{};
  Duration heartbeat_interval = 5s;
  Duration connect_timeout = 2s;
  Duration request_timeout = 5s;
  bool fail_fast = false;
  bool capture_console = true;
  std::string operator_user{};  ///< Empty for no operator login.
  SecretSource operator_password{};

  bool operator==(const Core&) const = default;
};

struct Pinboard {
  Url url{};
  SecretSource token{};
  HostPort listen{.port = 7070};  ///< An empty host is the address that routes to Pinboard.
  std::optional<Url> advertise_url{};
  std::string hostname{};
  std::string env{};
  std::map<std::string, std::string> envs{};
  std::optional<Takeover> takeover{};
  std::optional<std::int64_t> epoch{};
  std::string client_id{};             ///< Empty for a random one.
  std::optional<unsigned> capacity{};  ///< Unset: 1000, or 100 for `per-id`.
  Duration drain_timeout = 15s;
  bool require_secret = true;

  bool operator==(const Pinboard&) const = default;
};

using Headers = std::vector<std::pair<std::string, std::string>>;

struct Otlp {
  Url url{};  ///< It ends in /v1/logs.
  std::string headers_file{};
  Headers headers{};  ///< What that file held when the settings were read.
  std::string worker_name{};
  std::string host{};
};

/// A file of variables, as it was when the settings were read.
struct EnvFile {
  std::string stamp{};  ///< See `file_stamp`.
  std::vector<std::string> processes{};
};

struct Config {
  Mode mode = Mode::run;
  std::string file{};          ///< The file that `up` read.
  std::optional<Core> core{};  ///< Set when Core has a URL and is enabled.
  std::optional<Pinboard> pinboard{};
  std::optional<Otlp> otlp{};
  std::optional<Duration> shutdown_timeout{};
  Duration drain_timeout = Pinboard().drain_timeout;  ///< For `expose`, which needs no Pinboard.
  std::string state_dir{};                            ///< Empty for none.
  bool state_dir_is_default = false;  ///< Nobody asked for it, so Pillion may go on without it.
  bool only_checks = false;           ///< `sidecar --check`.
  bool state_dir_is_minimal = false;  ///< It only keeps what is still to be sent, and a schedule's times.
  std::string socket{};               ///< Empty for none.
  /// A link to the socket, by which the project's folder alone leads to it. Empty for none.
  std::string signpost{};
  std::string register_entry{};  ///< Where the project's name is to be entered. Empty for nowhere.
  std::optional<HostPort> admin_listen{};
  Console console = Console::raw;
  std::string ca_file{};  ///< Empty for the system's.
  std::string link{};     ///< The directory that a sidecar and its shims share.
  bool verbose = false;
  std::vector<Process> processes{};            ///< In the file's order, free of cycles.
  std::map<std::string, unsigned> scale{};     ///< From `--scale`: counts in place of `replicas`, by name.
  std::vector<std::string> left_out{};         ///< The file's processes that `--only` does not choose.
  std::map<std::string, EnvFile> env_files{};  ///< By path.

  /// What children inherit: Pillion's own environment, less its secrets and what systemd meant for it.
  Environment child_environment{};
  /// The values of Pillion's secret variables, used or not, to be hidden in logs.
  std::vector<std::string> secrets{};
  /// What is doubtful in the files but may be meant, one message each.
  std::vector<std::string> warnings{};
};

}  // namespace pillion::config
