#include "app/services.hpp"

#include "http/client.hpp"
#include "os/lock.hpp"
#include "os/random.hpp"

namespace pillion::app {
namespace {

/// Nothing is written to a directory that another Pillion has taken in the meantime.
WriteGuard guard_for(const Claims& claims) {
  if (!claims.state_dir) return {};
  return [state_dir = claims.state_dir] {
    if (state_dir->is_held()) return Result<>();
    os::wake_lock_holder(state_dir->path());
    return state_dir->hold();
  };
}

logs::Hub::Options hub_options(const config::Config& config, const Claims& claims) {
  const bool is_shim = config.mode == config::Mode::shim;
  // A shim and its sidecar keep the lines between them, in memory.
  const bool has_journal = claims.state_dir && !is_shim && config.mode != config::Mode::sidecar;
  return {.console = config.mode == config::Mode::sidecar ? config::Console::off : config.console,
          .journal_dir = has_journal ? claims.state_dir->journal() : "",
          .shipped = is_shim || config.core,
          .browsed = !config.socket.empty(),
          .guard = guard_for(claims)};
}

std::string client_id_for(const config::Pinboard& pinboard, const Claims& claims) {
  if (!pinboard.client_id.empty()) return pinboard.client_id;
  return claims.state_dir ? claims.state_dir->client_id() : os::random_hex(16);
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

Result<Services> Services::open(os::Loop& loop, config::Config& config) {
  auto claims = claim(config);
  if (!claims) return std::unexpected(claims.error());
  Services services{.claims = std::move(*claims), .disk = std::make_unique<os::Worker>(loop)};
  if (services.claims.state_dir || services.claims.socket) {
    services.disk->start();
    services.upkeep = std::make_unique<Upkeep>(loop, *services.disk, config, services.claims);
  }

  auto hub = logs::Hub::open(loop, *services.disk, hub_options(config, services.claims));
  if (!hub) return std::unexpected(hub.error());
  services.logs = std::move(*hub);
  const auto hide = [hub = services.logs.get()](const std::string& secret) { hub->hide(secret); };
  for (const std::string& secret : config.secrets) hide(secret);

  if (config.pinboard) {
    auto client = pinboard::Client::open(loop, {.settings = *config.pinboard,
                                                .ca_file = config.ca_file,
                                                .client_id = client_id_for(*config.pinboard, services.claims),
                                                .learn_secret = hide});
    if (!client) return std::unexpected(client.error());
    services.pinboard = std::move(*client);
  }
  if (config.core) {
    const http::Destination destination{.url = config.core->url,
                                        .connect_timeout = config.core->connect_timeout,
                                        .ca_file = config.ca_file,
                                        .use_proxy = true};
    services.core = core::make_client(
        loop, {.config = *config.core,
               .connect = [&loop, destination] { return http::make_client(loop, destination); },
               .learn_secret = hide,
               .on_terminal = ::isatty(STDERR_FILENO) != 0});
    if (services.claims.state_dir) {
      services.memos =
          std::make_unique<MemoFile>(loop, *services.disk, services.claims.state_dir->memo_file(),
                                     config.core->worker_name, guard_for(services.claims));
    }
  }
  if (services.upkeep) {
    services.upkeep->on_state_lost = [hub = services.logs.get(), memos = services.memos.get()] {
      hub->restore_journal();
      if (memos) memos->rewrite();
    };
  }
  return services;
}

}  // namespace pillion::app
