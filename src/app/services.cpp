#include "app/services.hpp"

#include <unistd.h>

#include "base/latest.hpp"
#include "base/text.hpp"
#include "config/headers.hpp"
#include "http/client.hpp"
#include "os/lock.hpp"
#include "os/random.hpp"

namespace pillion::app {
namespace {

/// Nothing is written to a directory that another Pillion has taken in the meantime.
WriteGuard guard_for(const std::shared_ptr<state::Directory>& directory) {
  return [directory] {
    if (directory->is_held()) return Result<>();
    os::wake_lock_holder(directory->path());
    return directory->hold();
  };
}

std::string client_id_for(const config::Pinboard& pinboard, state::Directory* directory) {
  if (!pinboard.client_id.empty()) return pinboard.client_id;
  return directory ? directory->client_id() : os::random_hex(16);
}

/// The file is read again for each use. While it is missing, wrong or slow, the last good headers stand.
std::function<config::Headers()> rotating_headers(const config::Otlp& otlp, logs::Hub& hub) {
  const auto read = [path = otlp.headers_file] {
    // A pipe, as from a shell's <(...), cannot be read again.
    return file_stamp(path).empty() ? config::Headers()
                                    : config::read_headers(path).value_or(config::Headers());
  };
  return [&hub, file = std::make_shared<Latest<config::Headers>>(read, otlp.headers),
          last = otlp.headers]() mutable {
    if (config::Headers now = *file->get(); !now.empty() && now != last) {
      last = std::move(now);
      for (const std::string& secret : config::secrets_in(last)) hub.hide(secret);
    }
    return last;
  };
}

}  // namespace

void configure_diagnostics(const config::Config& config, logs::Hub* hub) {
  log::Options options;
  if (config.verbose) options.threshold = log::Level::debug;
  if (logs::is_systemd_journal(STDERR_FILENO)) options.style = log::Style::journal;
  if (config.console == config::Console::json) options.style = log::Style::json;
  if (hub) options.sink = [hub](log::Level level, std::string_view line) { hub->diagnose(level, line); };
  log::configure(std::move(options));
}

Result<> Services::open(os::Loop& loop, config::Config& config, const Needs& needs) {
  auto claimed = state::claim(config, needs.wraps_command);
  if (!claimed) return std::unexpected(claimed.error());
  claims = std::move(*claimed);
  disk = std::make_unique<os::Worker>(loop);
  if (claims.state_dir || claims.socket) disk->start();
  // An overlapping run's directory is removed once it has been taken in.
  if ((claims.state_dir || claims.socket) && !claims.overlap)
    file_repair = std::make_unique<state::FileRepair>(loop, *disk, config, claims);

  const std::shared_ptr<state::Directory> directory = needs.is_linked ? nullptr : claims.state_dir;
  if (Result<> opened = open_logs(loop, config, needs, directory); !opened) return opened;

  if (config.pinboard) {
    if (Result<> opened = open_pinboard(loop, config); !opened) return opened;
  }
  if (config.core) open_core(loop, config);
  if (config.otlp) open_otlp(loop, config);
  if (directory) open_checkpoints(loop, directory, config.core ? config.core->worker_name : "");
  if (directory && (core || otlp))
    open_syncer(loop, core ? config.core->heartbeat_interval : logs::Syncer::period);
  return {};
}

Result<> Services::open_logs(os::Loop& loop, const config::Config& config, const Needs& needs,
                             const std::shared_ptr<state::Directory>& directory) {
  const bool has_children = needs.wraps_command || !needs.is_linked;
  auto hub = logs::Hub::open(
      loop, *disk,
      {.console = has_children ? config.console : config::Console::off,
       .journal_dir = directory ? directory->journal() : "",
       .shipped = config.core || config.otlp || claims.overlap || (needs.is_linked && has_children),
       .browsed = !config.socket.empty(),
       .journals_all = !config.state_dir_is_minimal,
       .guard = directory ? guard_for(directory) : WriteGuard()});
  if (!hub) return std::unexpected(hub.error());
  logs = std::move(*hub);
  for (const std::string& secret : config.secrets) logs->hide(secret);
  return {};
}

Result<> Services::open_pinboard(os::Loop& loop, const config::Config& config) {
  auto client =
      pinboard::Client::open(loop, {.settings = *config.pinboard,
                                    .ca_file = config.ca_file,
                                    .client_id = client_id_for(*config.pinboard, claims.state_dir.get()),
                                    .learn_secret = std::bind_front(&logs::Hub::hide, logs.get())});
  if (!client) return std::unexpected(client.error());
  pinboard = std::move(*client);
  return {};
}

void Services::open_core(os::Loop& loop, const config::Config& config) {
  const http::Destination destination{.url = config.core->url,
                                      .connect_timeout = config.core->connect_timeout,
                                      .ca_file = config.ca_file,
                                      .use_proxy = true};
  core = std::make_unique<core::Client>(
      loop,
      core::Client::Options{.config = *config.core,
                            .connect = [&loop, destination] { return http::make_client(loop, destination); },
                            .learn_secret = std::bind_front(&logs::Hub::hide, logs.get()),
                            .on_terminal = ::isatty(STDERR_FILENO) != 0});
}

void Services::open_otlp(os::Loop& loop, const config::Config& config) {
  otlp::Client::Options options{
      .config = *config.otlp,
      .transport =
          http::make_client(loop, {.url = config.otlp->url, .ca_file = config.ca_file, .use_proxy = true})};
  if (!config.otlp->headers_file.empty()) options.headers = rotating_headers(*config.otlp, *logs);
  if (logs->store().has_journal()) {
    options.flush_journal = std::bind_front(&logs::Store::flush, &logs->store());
    options.boot = trim(read_file("/proc/sys/kernel/random/boot_id", 100).value_or(""));
  }
  otlp = std::make_unique<otlp::Client>(loop, std::move(options));
}

void Services::open_syncer(os::Loop& loop, Duration beat) {
  syncs = std::make_unique<os::Worker>(loop);
  syncs->start();
  logs->store().syncer.emplace(logs->store(), *syncs, [this, beat] {
    const bool is_outage =
        (core && !core->health().last_error.empty()) || (otlp && !otlp->health().last_error.empty());
    return is_outage ? Duration::zero() : beat;
  });
}

void Services::add_last_steps(Steps& steps) const {
  if (otlp) add_steps_to_send(steps, *otlp);
  add_steps_to_save(steps, checkpoints.get(), logs->store(), core || otlp);
}

void Services::open_link_checkpoints(os::Loop& loop, const config::Config& config) {
  checkpoints = std::make_unique<state::CheckpointFile>(loop, *disk, config.link + "/state.json",
                                                        config.core ? config.core->worker_name : "");
}

void Services::open_checkpoints(os::Loop& loop, const std::shared_ptr<state::Directory>& directory,
                                const std::string& worker) {
  checkpoints = std::make_unique<state::CheckpointFile>(loop, *disk, directory->checkpoint_file(), worker,
                                                        [directory, held = guard_for(directory)] {
                                                          const Result<> is_ours = held();
                                                          return is_ours ? directory->mark_format() : is_ours;
                                                        });
  if (!file_repair) return;
  file_repair->on_state_checked = [this](bool was_lost) {
    if (was_lost) logs->restore_journal();
    checkpoints->restore(was_lost);
  };
}

supervise::Table::Storage Services::storage(
    std::function<logs::Output&(const config::Process&)> output) const {
  return {.output = std::move(output),
          .checkpoint =
              [this](const std::string& name) {
                return checkpoints ? checkpoints->open(name) : std::make_shared<state::Checkpoint>();
              },
          .forget = [this](const std::string& name) { logs->forget(name); }};
}

}  // namespace pillion::app
