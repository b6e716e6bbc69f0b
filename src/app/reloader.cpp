#include "app/reloader.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "control/report.hpp"
#include "os/inheritance.hpp"

namespace pillion::app {
namespace {

/// The settings that only a new Pillion can take up.
std::vector<std::string> fixed_differences(const config::Config& running, const config::Config& read) {
  std::vector<std::string> names;
  const auto compare = [&](const char* name, auto member) {
    if (running.*member != read.*member) names.emplace_back(name);
  };
  compare("core", &config::Config::core);
  compare(running.pinboard && read.pinboard ? "pinboard" : "pinboard or namespaces",
          &config::Config::pinboard);
  const auto receiver = [](const config::Otlp& otlp) { return std::pair(otlp.url, otlp.headers_file); };
  if (running.otlp.transform(receiver) != read.otlp.transform(receiver)) names.emplace_back("otlp");
  compare("shutdown_timeout", &config::Config::shutdown_timeout);
  if (!running.pinboard) compare("pinboard.drain_timeout", &config::Config::drain_timeout);
  compare("admin_listen", &config::Config::admin_listen);
  compare("console", &config::Config::console);
  compare("ca_file", &config::Config::ca_file);
  if (!read.state_dir_is_default) compare("state_dir", &config::Config::state_dir);
  if (!running.socket.empty()) compare("socket", &config::Config::socket);
  return names;
}

}  // namespace

Reloader::Reloader(os::Loop& loop, config::Config& running, supervise::Table& table,
                   routing::ExposedPorts& exposed, logs::Hub& logs, ReadConfig read)
    : loop_(loop),
      running_(running),
      table_(table),
      exposed_(exposed),
      logs_(logs),
      read_(std::make_shared<ReadConfig>(std::move(read))),
      next_(loop, [this] { begin(); }),
      deadline_(loop, [this] {
        finish(fail("the files were not read within {}; {}", format_duration(read_timeout),
                    reader_ && reader_->has_thread() ? "one may be a FIFO, or on a mount that hangs"
                                                     : "no thread could be had for it"));
      }) {}

void Reloader::reload(Done done) {
  waiting_.push_back(std::move(done));
  if (waiting_.size() == 1) next_.soon();
}

void Reloader::begin() {
  constexpr long most_stuck = 16;
  if (read_.use_count() > most_stuck)
    return finish(fail("too many earlier reloads still wait for their files"));
  deadline_.after(read_timeout);
  reader_.emplace(loop_).ask([read = read_] { return (*read)(); },
                             [this](const Result<config::Config>& result) { finish(result); });
}

void Reloader::finish(const Result<config::Config>& read) {
  deadline_.cancel();
  reader_.reset();
  const Done done = std::move(waiting_.front());
  waiting_.pop_front();
  if (!waiting_.empty()) next_.soon();
  done(apply(read));
}

Result<control::Reloaded> Reloader::apply(const Result<config::Config>& read) {
  if (table_.is_frozen()) return fail("Pillion is shutting down");
  if (table_.units().empty()) return fail("Pillion is still waiting for Core's health check");
  if (const Result<> usable = read ? exposed_.open(read->processes) : std::unexpected(read.error());
      !usable) {
    for (const auto problem : split(usable.error().message, '\n')) log::error("not reloaded: {}", problem);
    return fail("{}\nnothing was changed", trim(usable.error().message));
  }
  if (!read->secrets.empty()) os::hide_from_children();
  for (const std::string& secret : read->secrets) logs_.hide(secret);
  for (const std::string& warning : read->warnings) log::warning("{}", warning);
  running_.env_files = read->env_files;
  control::Reloaded reloaded{table_.apply(read->processes), fixed_differences(running_, *read)};
  log::info("reloaded: {}", control::describe(reloaded));
  return reloaded;
}

}  // namespace pillion::app
