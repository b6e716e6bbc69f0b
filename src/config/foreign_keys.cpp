#include "config/foreign_keys.hpp"

#include <array>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pillion::config {
namespace {

struct ForeignKeys {
  std::string_view owner;
  std::string_view keys;  ///< With spaces between them.
  std::string_view cure;
};

// clang-format off
constexpr auto foreign_keys = std::to_array<ForeignKeys>({
    {"supervisord's", "program supervisord include group", "`pillion up` runs a file named *.conf as it is, and `pillion import` converts it"},
    {"supervisord's", "eventlistener events", "use essential, on_failure, max_memory or schedule"},
    {"supervisord's", "directory", "write dir"},
    {"supervisord's", "environment", R"(write env = { NAME = "VALUE" })"},
    {"supervisord's and pm2's", "autostart", R"(for false, write start = "on-command")"},
    {"supervisord's and pm2's", "autorestart", R"(write restart = "always", "on-failure" or "never")"},
    {"supervisord's", "startsecs", R"(write min_uptime, such as "1s")"},
    {"supervisord's", "startretries", "write start_retries, with min_uptime"},
    {"supervisord's", "exitcodes", "write ok_codes"},
    {"supervisord's", "stopsignal", "write stop_signal"},
    {"supervisord's", "stopwaitsecs", R"(write stop_timeout, such as "10s")"},
    {"supervisord's", "stopasgroup", "write stop_as_group"},
    {"supervisord's", "killasgroup", "remove it, since SIGKILL always goes to the whole tree at stop_timeout"},
    {"supervisord's", "numprocs numprocs_start process_name", "write replicas, and each copy has its number in $PILLION_REPLICA"},
    {"supervisord's", "redirect_stderr", "write merge_stderr"},
    {"supervisord's", "stdout_logfile", "write stdout_file"},
    {"supervisord's", "stdout_logfile_maxbytes", "write stdout_max_size"},
    {"supervisord's", "stdout_logfile_backups", "write stdout_backups"},
    {"supervisord's", "stderr_logfile", "write stderr_file"},
    {"supervisord's", "stderr_logfile_maxbytes", "write stderr_max_size"},
    {"supervisord's", "stderr_logfile_backups", "write stderr_backups"},
    {"supervisord's", "stdout_syslog stderr_syslog", "otlp.url sends the lines to a collector"},
    {"supervisord's", "stdout_events_enabled stderr_events_enabled stdout_capture_maxbytes stderr_capture_maxbytes", "there are no events, but on_failure gets the last lines"},
    {"supervisord's", "serverurl", "socket names the control socket"},
    {"supervisord's", "minfds minprocs", "write limits = { nofile = N, nproc = N }"},
    {"supervisord's", "nodaemon pidfile logfile", "remove it, since Pillion stays in the foreground and writes to its console"},
    {"pm2's", "apps", "give each app a table of its own, as [process.NAME]"},
    {"pm2's", "script args interpreter interpreter_args node_args", R"(write command = ["node", "app.js", "--flag"])"},
    {"pm2's", "cwd", "write dir"},
    {"pm2's", "uid gid", R"(write user = "USER:GROUP")"},
    {"pm2's", "exec_mode", "write replicas, and expose to share a port among them"},
    {"pm2's", "instance_var increment_var", "each of replicas has its own $PILLION_REPLICA, and with port its own $PORT"},
    {"pm2's", "env_production env_development env_staging", "write env, or env_file"},
    {"pm2's", "max_memory_restart", "write max_memory"},
    {"pm2's", "cron_restart", "write schedule, for this process if it is a job, or else for one that runs `pillion restart`"},
    {"pm2's", "kill_timeout", R"(write stop_timeout, such as "1600ms")"},
    {"pm2's", "shutdown_with_message", "write stop_signal, stop_command or stop_url"},
    {"pm2's", "treekill", "write stop_as_group"},
    {"pm2's", "wait_ready", "write ready, with a probe"},
    {"pm2's", "listen_timeout", R"(write start_timeout, such as "3s")"},
    {"pm2's", "stop_exit_codes", R"(write ok_codes, with restart = "on-failure")"},
    {"pm2's", "restart_delay exp_backoff_restart_delay", "remove it, since restart always backs off"},
    {"pm2's", "out_file", "write stdout_file"},
    {"pm2's", "error_file", "write stderr_file"},
    {"pm2's", "log_file", "write stdout_file, with merge_stderr = true"},
    {"pm2's", "merge_logs combine_logs", "remove it, since replicas always share their stdout_file"},
    {"pm2's", "log_date_format log_type", R"(console = "json" gives each line its time)"},
    {"pm2's", "watch ignore_watch watch_delay", "no file is watched, so have a watcher run `pillion restart`"},
});
// clang-format on

}  // namespace

std::optional<std::string> advice_for_foreign(std::string_view key) {
  for (const auto& [owner, keys, cure] : foreign_keys) {
    if (is_listed(key, keys)) return format("this key is {}; {}", owner, cure);
  }
  return std::nullopt;
}

}  // namespace pillion::config
