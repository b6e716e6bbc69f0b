#include <algorithm>
#include <array>
#include <limits>

#include "base/text.hpp"
#include "config/fields.hpp"
#include "config/limits.hpp"

namespace pillion::config::fields {
namespace {

constexpr auto in_config = &Draft::config;
constexpr auto in_core = &Draft::core;
constexpr auto in_pinboard = &Draft::pinboard;
constexpr auto in_process = &Draft::process;

constexpr Scope everywhere = scope::reporting | scope::shim;
constexpr Scope locating = scope::reporting | scope::control;
constexpr Scope processes = scope::wrapping | scope::up;
constexpr std::int64_t million = 1'000'000;

constexpr Field stop_signal{{Shape::text, "SIGNAL"},
                            read<parse::signal, in_process, &Process::stop_signal>,
                            [](const Draft& draft) { return show_signal(draft.process.stop_signal); }};

// Each entry: key, flag, variable; field; default; help; scope, if not the commands that talk to the servers.
// clang-format off
constexpr auto general_settings = std::to_array<Setting>({
    {"console", "console", "PILLION_CONSOLE",
     choice<in_config, &Config::console>, "raw; prefix for up",
     "How output is shown: untouched, as lines after their process's name, as JSON lines, or not at all",
     everywhere},
    {"state_dir", "state-dir", "PILLION_STATE_DIR",
     field<parse::path_or_none, in_config, &Config::state_dir>(Shape::path, "DIR"),
     "$STATE_DIRECTORY/.pillion; else for up pillion/WORKER_NAME in the XDG state directory, and for run with an operator, OTLP or a schedule a folder beside it; else none",
     "Where the journal and the state of the runs are kept, or none", locating},
    {"socket", "socket", "PILLION_SOCKET",
     field<parse::path_or_none, in_config, &Config::socket>(Shape::path, "PATH"),
     "pillion.sock in $RUNTIME_DIRECTORY, else in the state directory, unless that is the default one of run",
     "The control socket, or none", locating},
    {"admin_listen", "admin-listen", "PILLION_ADMIN_LISTEN",
     address<in_config, &Config::admin_listen>, "off",
     "Serve /livez, /readyz and /metrics at this address"},
    {"shutdown_timeout", "shutdown-timeout", "SYNAPSYS_SHUTDOWN_TIMEOUT",
     duration<in_config, &Config::shutdown_timeout>, "enough for the drain, the stops and the last beat",
     "A hard bound on the whole shutdown, and on the delivery after a command's own end", everywhere},
    {"ca_file", "ca-file", "SSL_CERT_FILE",
     file<in_config, &Config::ca_file>, "the system's",
     "The certificate authorities to trust. TLS is always verified, except by probes and hooks of loopback", everywhere},
    {"link", "link", "PILLION_LINK",
     field<parse::path, in_config, &Config::link>(Shape::path, "DIR"), "",
     "The directory that a sidecar and its shims share", scope::sidecar | scope::shim},
    {"verbose", "verbose", "PILLION_VERBOSE",
     toggle<in_config, &Config::verbose>, "false",
     "Say more about what Pillion itself is doing", everywhere},
});

constexpr auto core_settings = std::to_array<Setting>({
    {"core.url", "core-url", "SYNAPSYS_CORE_URL",
     url<parse::base_url, in_core, &Core::url>, "",
     "Synapsys Core's address. Without it, Core is off"},
    {"core.token_file", "core-token-file", "SYNAPSYS_CORE_TOKEN_FILE",
     file<in_core, &Core::token, &SecretSource::file>, "",
     "Holds Core's worker token", scope::reporting, "SYNAPSYS_CORE_TOKEN", "core-token"},
    {"core.worker_name", "worker-name", "SYNAPSYS_WORKER_NAME",
     label<in_core, &Core::worker_name>,
     "the process's name for run and the project folder's for up, then @ and the hostname; the hostname for sidecar",
     "This worker's name in Core, which no other may share", locating},
    {"core.host", "host", "SYNAPSYS_HOST",
     label<in_core, &Core::host>, "the hostname",
     "The host that Core shows"},
    {"core.heartbeat_interval", "heartbeat-interval", "SYNAPSYS_HEARTBEAT_INTERVAL",
     positive_duration<in_core, &Core::heartbeat_interval>, "5s",
     "The time between beats"},
    {"core.connect_timeout", "connect-timeout", "SYNAPSYS_CONNECT_TIMEOUT",
     positive_duration<in_core, &Core::connect_timeout>, "2s",
     "The longest wait for a connection to Core"},
    {"core.request_timeout", "request-timeout", "SYNAPSYS_REQUEST_TIMEOUT",
     positive_duration<in_core, &Core::request_timeout>, "5s",
     "The longest wait for Core's answer"},
    {"core.fail_fast", "fail-fast", "SYNAPSYS_FAIL_FAST",
     toggle<in_core, &Core::fail_fast>, "false",
     "Start nothing, and exit, if Core is not healthy at first"},
    {"core.capture_console", "capture-console", "SYNAPSYS_CAPTURE_CONSOLE",
     toggle<in_core, &Core::capture_console>, "true",
     "Send output to Core"},
    {"core.enabled", "enabled", "SYNAPSYS_ENABLED",
     toggle<&Draft::core_enabled>, "true",
     "Talk to Core when it has a URL"},
    {"core.operator_user", "core-operator-user", "PILLION_CORE_OPERATOR_USER",
     label<in_core, &Core::operator_user>, "",
     "Core's administrator, as whom Pillion opens the runs that it starts itself, so that Core stores their lines"},
    {"core.operator_password_file", "core-operator-password-file", "PILLION_CORE_OPERATOR_PASSWORD_FILE",
     file<in_core, &Core::operator_password, &SecretSource::file>, "",
     "Holds that administrator's password", scope::reporting, "PILLION_CORE_OPERATOR_PASSWORD", "core-operator-password"},
});

constexpr auto pinboard_settings = std::to_array<Setting>({
    {"pinboard.url", "pinboard-url", "PINBOARD_URL",
     url<parse::base_url, in_pinboard, &Pinboard::url>, "",
     "Pinboard's address. Without it, or with no namespaces to serve, Pinboard is off"},
    {"pinboard.token_file", "pinboard-token-file", "PINBOARD_WORKER_TOKEN_FILE",
     file<in_pinboard, &Pinboard::token, &SecretSource::file>, "",
     "Holds Pinboard's worker token", scope::reporting, "PINBOARD_WORKER_TOKEN", "pinboard-token"},
    {"pinboard.listen", "listen", "PILLION_LISTEN",
     address<in_pinboard, &Pinboard::listen>, "port 7070 on the address that routes to Pinboard",
     "Where Pillion takes Pinboard's requests"},
    {"pinboard.advertise_url", "advertise-url", "PILLION_ADVERTISE_URL",
     url<parse::advertise_url, in_pinboard, &Pinboard::advertise_url>, "the address listened on",
     "The URL by which Pinboard reaches this Pillion and no other"},
    {"pinboard.hostname", "pinboard-hostname", "PILLION_PINBOARD_HOSTNAME",
     field<parse::pinboard_hostname, in_pinboard, &Pinboard::hostname>(Shape::text, "NAME"), "",
     "The hostname served, for a hostname-aware Pinboard"},
    {"pinboard.env", "pinboard-env", "PILLION_PINBOARD_ENV",
     field<parse::pinboard_env, in_pinboard, &Pinboard::env>(Shape::text, "NAME"), "",
     "With a hostname: the env of every namespace"},
    {"pinboard.envs", "pinboard-envs", "PILLION_PINBOARD_ENVS",
     field<parse::pinboard_envs, in_pinboard, &Pinboard::envs>(Shape::pairs, "/NAMESPACE=ENV"), "",
     "With a hostname: the envs of single namespaces"},
    {"pinboard.takeover", "pinboard-takeover", "PILLION_PINBOARD_TAKEOVER",
     choice<in_pinboard, &Pinboard::takeover>, "",
     "With a hostname: what happens when an id is held on another hostname"},
    {"pinboard.epoch", "pinboard-epoch", "PILLION_PINBOARD_EPOCH",
     number<0, std::numeric_limits<std::int64_t>::max(), in_pinboard, &Pinboard::epoch>, "",
     "With a hostname: a higher epoch displaces bindings that conflict"},
    {"pinboard.client_id", "pinboard-client-id", "PILLION_PINBOARD_CLIENT_ID",
     label<in_pinboard, &Pinboard::client_id>, "random, and kept in the state directory",
     "The id at which an operator aims a drain"},
    {"pinboard.capacity", "capacity", "PILLION_CAPACITY",
     number<1, 100 * million, in_pinboard, &Pinboard::capacity>, "1000; 100 for per-id",
     "How many ids this worker can hold"},
    {"pinboard.drain_timeout", "drain-timeout", "PILLION_DRAIN_TIMEOUT",
     duration<in_pinboard, &Pinboard::drain_timeout>, "15s",
     "How long requests may take to finish before a child is stopped, behind expose too", everywhere},
    {"pinboard.require_secret", "require-secret", "PILLION_REQUIRE_SECRET",
     toggle<in_pinboard, &Pinboard::require_secret>, "true",
     "Refuse requests that lack Pinboard's proxy secret"},
});

constexpr auto otlp_settings = std::to_array<Setting>({
    {"otlp.url", "otlp-url", "PILLION_OTLP_URL",
     url<parse::base_url, &Draft::otlp, &Otlp::url>, "",
     "An OTLP/HTTP receiver for the lines, to which /v1/logs is added unless it is there. Without it, OTLP is off"},
    {"otlp.headers_file", "otlp-headers-file", "PILLION_OTLP_HEADERS_FILE",
     file<&Draft::otlp, &Otlp::headers_file>, "",
     "Holds headers for that receiver, such as a key, one NAME=VALUE to a line"},
});

constexpr auto process_settings = std::to_array<Setting>({
    {"name", "name", "",
     field<parse::process_name, in_process, &Process::name>(Shape::text, "NAME"),
     "the command's name, or the script's for an interpreter",
     "The process's name", scope::wrapping},
    {"command", "", "",
     field<parse::command, in_process, &Process::command>(Shape::command, "COMMAND", false), "",
     "An array is executed; a string goes to /bin/sh -c", scope::up},
    {"type", "type", "",
     choice<in_process, &Process::type>, "endless",
     "A progressive process runs to completion", processes},
    {"start", "start", "",
     choice<in_process, &Process::start>, "now",
     "With on-command, it is idle until Core or pillion start says so", processes},
    {"after", "", "",
     field<parse::process_names, in_process, &Process::after>(Shape::list, "NAME"), "",
     "Processes that must first be ready, or have succeeded if progressive. Stops go in reverse", scope::up},
    {"priority", "", "",
     number<-1000 * million, 1000 * million, in_process, &Process::priority>, "as if 999",
     "A lower one is spawned sooner, with no wait, and in a shutdown is stopped once the higher are gone", scope::up},
    {"restart", "restart", "",
     choice<in_process, &Process::restart>,
     "on-failure for an endless process of up; else never",
     "When to start it again: at once the first time, then with back-off", processes},
    {"max_restarts", "max-restarts", "",
     number<0, 1000 * million, in_process, &Process::max_restarts>, "no limit",
     "Give up after this many restarts", processes},
    {"min_uptime", "", "",
     duration<in_process, &Process::min_uptime>, "off",
     "A child that ends sooner has failed to start, whatever its status", scope::up},
    {"start_retries", "", "",
     number<0, 1000 * million, in_process, &Process::start_retries>, "as restart says",
     "Try a failed start again this many times in a row, whatever restart says, and then give up", scope::up},
    {"essential", "", "",
     toggle<in_process, &Process::essential>, "false",
     "Shut down when this process ends for good by itself", scope::up},
    {"daemon", "daemon", "",
     toggle<in_process, &Process::daemon>, "false",
     "It puts itself in the background: what is left running when it exits 0 is the process", processes},
    {"keep_leftovers", "", "",
     toggle<in_process, &Process::keep_leftovers>, "false",
     "What it leaves running when it exits 0 lives on until a stop. Unlike a daemon's, its end is no failure", scope::up},
    {"timeout", "timeout", "",
     positive_duration<in_process, &Process::timeout>, "no limit",
     "Stop it, as failed, after this long", processes},
    {"ok_codes", "ok-codes", "",
     field<parse::exit_codes, in_process, &Process::ok_codes>(Shape::list, "N"), "0",
     "The exit statuses that count as success", processes},
    {"stop_signal", "stop-signal", "",
     stop_signal, "TERM",
     "The signal that asks it to stop. Sent to Pillion, it begins a shutdown", processes},
    {"stop_as_group", "", "",
     toggle<in_process, &Process::stop_as_group>, "false",
     "Send that signal to its whole process group at once", scope::up},
    {"stop_command", "stop-command", "",
     command_action<in_process, &Process::stop>, "",
     "Ask it to stop with this command, in place of the signal", processes},
    {"stop_url", "stop-url", "",
     http_action<in_process, &Process::stop>, "",
     "Ask it to stop with a POST to this URL, in place of the signal", processes},
    {"stop_timeout", "stop-timeout", "",
     duration<in_process, &Process::stop_timeout>, "90s",
     "How long a stop may take, before SIGKILL for the whole tree", processes},
    {"dir", "dir", "",
     field<parse::path_or_none, in_process, &Process::dir>(Shape::path, "DIR"), "the file's folder for up; else Pillion's own",
     "Its working directory, or none to stay in Pillion's own", processes},
    {"user", "user", "",
     field<parse::user, in_process, &Process::user>(Shape::text, "USER[:GROUP]"), "Pillion's own",
     "Run it as this user, by name or number", processes},
    {"env_file", "env-file", "",
     field<parse::paths, &Draft::env_files>(Shape::paths, "FILE"), "",
     "Files of variables to add, in the .env format", processes},
    {"env", "env", "",
     field<parse::variables, in_process, &Process::env>(Shape::pairs, "NAME=VALUE", false), "",
     "Variables to add, over those of the files. In pillion.toml, ${NAME} is expanded", processes},
    {"expand", "", "",
     toggle<in_process, &Process::expand>, "false",
     "Expand ${NAME} in command, dir, user and the files of output too. A string is then split into words, with no shell",
     scope::up},
    {"pty", "pty", "",
     toggle<in_process, &Process::pty>, "false",
     "Give it a terminal, for a program that buffers its output on a pipe", processes},
    {"capture", "capture", "",
     choice<in_process, &Process::capture>, "both",
     "The streams that go to Core and OTLP", processes},
    {"mask", "mask", "",
     field<parse::variable_names, in_process, &Process::mask>(Shape::list, "VARIABLE", false), "",
     "Variables whose values are hidden in the lines that are stored or sent", processes},
});

constexpr auto output_settings = std::to_array<Setting>({
    {"merge_stderr", "", "",
     toggle<in_process, &Process::merge_stderr>, "false",
     "Give it one pipe for both streams, which keeps the order of its lines. All count as stdout", scope::up},
    {"stdout_file", "", "",
     file<&Draft::stdout_file, &OutputFile::path>, "the console",
     "Append its stdout to this file in place of the console. /dev/stdout and /dev/stderr are the console", scope::up},
    {"stdout_max_size", "", "",
     field<parse::file_size, &Draft::stdout_file, &OutputFile::max_size>(Shape::text, "SIZE"), "50M",
     "At this size that file becomes FILE.1, and a new one is begun. 0 for never", scope::up},
    {"stdout_backups", "", "",
     number<0, limits::backups, &Draft::stdout_file, &OutputFile::backups>, "10",
     "How many such older files are kept", scope::up},
    {"stderr_file", "", "",
     file<&Draft::stderr_file, &OutputFile::path>, "the console",
     "Append its stderr to this file in place of the console. /dev/stdout and /dev/stderr are the console", scope::up},
    {"stderr_max_size", "", "",
     field<parse::file_size, &Draft::stderr_file, &OutputFile::max_size>(Shape::text, "SIZE"), "50M",
     "At this size that file becomes FILE.1, and a new one is begun. 0 for never", scope::up},
    {"stderr_backups", "", "",
     number<0, limits::backups, &Draft::stderr_file, &OutputFile::backups>, "10",
     "How many such older files are kept", scope::up},
});

constexpr auto probe_settings = std::to_array<Setting>({
    {"ready", "ready", "",
     probe<&Draft::ready>, "",
     "When it is ready: an http or https URL, tcp://HOST:PORT, notify, or a shell command", processes},
    {"ready.http", "", "", http_action<&Draft::ready, &Probe::action>, "",
     "Ready when a GET has a 2xx or 3xx answer", scope::up},
    {"ready.tcp", "", "", tcp_action<&Draft::ready, &Probe::action>, "",
     "Ready when a connection is accepted", scope::up},
    {"ready.exec", "", "", command_action<&Draft::ready, &Probe::action>, "",
     "Ready when this command succeeds", scope::up},
    {"ready.notify", "", "", toggle<&Draft::ready_notify>, "false",
     "Ready when it sends READY=1 through sd_notify", scope::up},
    {"ready.interval", "ready-interval", "", positive_duration<&Draft::ready, &Probe::interval>, "5s",
     "The time between checks, once one has passed", processes},
    {"ready.timeout", "ready-timeout", "", positive_duration<&Draft::ready, &Probe::timeout>, "2s",
     "How long one check may take", processes},
    {"ready.failures", "ready-failures", "", number<1, million, &Draft::ready, &Probe::failures>, "3",
     "How many failed checks in a row make it unready", processes},
    {"live", "live", "",
     probe<&Draft::live>, "",
     "Whether it still works: an http or https URL, tcp://HOST:PORT, or a shell command", processes},
    {"live.http", "", "", http_action<&Draft::live, &Probe::action>, "",
     "Alive while a GET has a 2xx or 3xx answer", scope::up},
    {"live.tcp", "", "", tcp_action<&Draft::live, &Probe::action>, "",
     "Alive while a connection is accepted", scope::up},
    {"live.exec", "", "", command_action<&Draft::live, &Probe::action>, "",
     "Alive while this command succeeds", scope::up},
    {"live.interval", "live-interval", "", positive_duration<&Draft::live, &Probe::interval>, "5s",
     "The time between checks, once one has passed", processes},
    {"live.timeout", "live-timeout", "", positive_duration<&Draft::live, &Probe::timeout>, "2s",
     "How long one check may take", processes},
    {"live.failures", "live-failures", "", number<1, million, &Draft::live, &Probe::failures>, "3",
     "How many failed checks in a row end it", processes},
});

constexpr auto deploy_settings = std::to_array<Setting>({
    {"replicas", "replicas", "",
     number<0, limits::replicas, in_process, &Process::replicas>, "1",
     "How many copies run. Each has its number in $PILLION_REPLICA, from 1", processes},
    {"expose", "expose", "",
     field<parse::exposed_address, in_process, &Process::expose>(Shape::text, "HOST:PORT"), "off",
     "Listen here, and relay HTTP to the ready copy with the fewest open requests", processes},
    {"replace", "replace", "",
     choice<in_process, &Process::replace>, "stop-first",
     "With start-first, a restart stops each old child only once the new one is ready", processes},
    {"start_timeout", "start-timeout", "",
     positive_duration<in_process, &Process::start_timeout>, "60s",
     "How long a replacement may take to get ready, before the restart halts", processes},
});

constexpr auto schedule_settings = std::to_array<Setting>({
    {"schedule", "schedule", "",
     field<parse::schedule, in_process, &Process::schedule>(Shape::text, "WHEN"), "",
     "Run it as a job at these times: five cron fields, @hourly to @yearly, or every DURATION", processes},
    {"timezone", "timezone", "",
     field<parse::timezone, in_process, &Process::timezone>(Shape::text, "ZONE"), "Pillion's own",
     "The schedule's time zone, such as Europe/Berlin", processes},
    {"overlap", "overlap", "",
     choice<in_process, &Process::overlap>, "skip",
     "What becomes of a time at which the last run is not over: nothing, or one run when it is", processes},
    {"catch_up", "catch-up", "",
     toggle<in_process, &Process::catch_up>, "false",
     "Run once at the start, if a time was missed while Pillion was down", processes},
});

constexpr auto guard_settings = std::to_array<Setting>({
    {"on_failure", "on-failure", "",
     field<parse::command, in_process, &Process::on_failure>(Shape::command, "COMMAND", false), "",
     "Run this after a failure, with the last lines on its stdin. At the top of the file it serves every process", processes},
    {"max_memory", "max-memory", "",
     field<parse::memory_size, in_process, &Process::max_memory>(Shape::text, "SIZE"), "no limit",
     "Replace a copy whose whole tree stays above this, such as 300M. A job fails instead", processes},
    {"umask", "umask", "",
     field<parse::umask, in_process, &Process::umask>(Shape::text, "OCTAL"), "Pillion's own",
     "The permissions that its new files lack, such as 027", processes},
    {"nice", "nice", "",
     number<-20, 19, in_process, &Process::nice>, "Pillion's own",
     "Its priority, from -20 for the highest to 19", processes},
    {"limits", "limits", "",
     field<parse::resource_limits, in_process, &Process::limits>(Shape::pairs, "NAME=VALUE"), "Pillion's own",
     "Limits as ulimit sets them, such as nofile=65536 or core=0", processes},
});

constexpr auto serving_settings = std::to_array<Setting>({
    {"namespaces", "namespace", "",
     field<parse::namespaces, in_process, &Process::namespaces>(Shape::list, "/NAME"), "",
     "The Pinboard namespaces that it serves", processes},
    {"port", "port", "",
     number<1, 65535, in_process, &Process::port>, "a free one, with expose or namespaces",
     "The port on which it listens, passed as $PORT. Each further copy has the next", processes},
    {"instances", "instances", "",
     choice<in_process, &Process::instances>, "shared",
     "Whether one child holds many ids in memory, holds none, or is started for each id", processes},
    {"evict_command", "evict-command", "",
     command_action<in_process, &Process::evict>, "",
     "Makes it drop the id in $PILLION_NAMESPACE and $PILLION_INSTANCE_ID. With no hook it is restarted",
     processes},
    {"evict_url", "evict-url", "",
     http_action<in_process, &Process::evict>, "",
     "Makes it drop an id through a DELETE to this URL and /NAMESPACE/ID", processes},
    {"idle_timeout", "idle-timeout", "",
     positive_duration<in_process, &Process::idle_timeout>, "5m",
     "With per-id: stop a child that has had no request for this long", processes},
    {"strip_prefix", "strip-prefix", "",
     toggle<in_process, &Process::strip_prefix>, "false",
     "Take /NAMESPACE/ID off the paths that it sees", processes},
});
// clang-format on

constexpr auto all_sections = std::to_array<Section>({
    {"Process", process_settings, true},
    {"Output files", output_settings, true},
    {"Probes", probe_settings, true},
    {"Replicas and deploys", deploy_settings, true},
    {"Schedules", schedule_settings, true},
    {"Guards", guard_settings, true},
    {"Serving", serving_settings, true},
    {"Core", core_settings},
    {"Pinboard", pinboard_settings},
    {"OTLP", otlp_settings},
    {"General", general_settings},
});

}  // namespace
}  // namespace pillion::config::fields

namespace pillion::config {
namespace {

Result<> check_shape(const Value& value, const Form& form) {
  if (value.is_list && !form.repeats() && form.shape != Shape::command)
    return fail("give one value, not a list");
  if (!value.is_list && trim(value.text()).empty()) return fail("is empty; give a value, or leave it out");
  if (std::ranges::any_of(value.items, [](const std::string& item) { return item.contains('\0'); })) {
    return fail("holds a NUL character; remove it");
  }
  return {};
}

Result<> read_value(const Value& value, const Field& field, Draft& draft) {
  if (auto shaped = check_shape(value, field.form); !shaped) return shaped;
  auto outcome = field.read(draft, value);
  if (outcome || !field.form.quotable || value.source == Source::dotenv) return outcome;
  return fail("\"{}\" is not valid; {}", excerpt(join(value.items, ", "), 80), outcome.error().message);
}

}  // namespace

std::span<const Section> sections() { return fields::all_sections; }

const Setting* find_setting(std::string_view key, bool per_process) {
  for (const Section& section : sections()) {
    if (section.per_process != per_process) continue;
    const auto found = std::ranges::find(section.settings, key, &Setting::key);
    if (found != section.settings.end()) return &*found;
  }
  return nullptr;
}

std::vector<std::string_view> file_keys(bool per_process) {
  std::vector<std::string_view> keys;
  for (const Section& section : sections()) {
    for (const Setting& setting : section.settings) {
      if (section.per_process == per_process && (setting.scope & scope::up) != 0) keys.push_back(setting.key);
    }
  }
  return keys;
}

void read_values(const Values& values, bool per_process, Draft& draft, Problems& problems) {
  for (const auto& [key, value] : values) {
    const auto outcome = read_value(value, find_setting(key, per_process)->field, draft);
    if (!outcome) problems.add(value.origin, outcome.error().message);
  }
}

}  // namespace pillion::config
