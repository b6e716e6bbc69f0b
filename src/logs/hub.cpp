#include "logs/hub.hpp"

#include "logs/splitter.hpp"

namespace pillion::logs {

Result<std::unique_ptr<Hub>> Hub::open(os::Loop& loop, Executor& disk, Options options) {
  auto store = Store::open(loop, disk,
                           {.journal_dir = std::move(options.journal_dir),
                            .shipped = options.shipped,
                            .browsed = options.browsed,
                            .journals_all = options.journals_all,
                            .guard = options.guard});
  if (!store) return std::unexpected(store.error());
  return std::make_unique<Hub>(loop, std::move(*store), options);
}

Hub::Hub(os::Loop& loop, std::unique_ptr<Store> store, const Options& options)
    : store_(std::move(store)),
      console_(loop, options.console, options.out_fd, options.err_fd),
      files_(loop, [&loop] { return std::make_unique<os::Worker>(loop); }),
      context_{loop, console_, *store_, files_} {
  const bool is_raw = options.console == config::Console::raw;
  if (is_raw && !options.shipped && !options.browsed && !store_->has_journal()) return;
  console_.outlet(Source::err).start();
  if (options.console != config::Console::off) console_.outlet(Source::out).start();
}

Output& Hub::output(const std::string& name, config::Capture capture) {
  ProcessOutput& found = outputs_.try_emplace(name, context_, name).first->second;
  found.set_capture(capture);
  return found;
}

void Hub::forget(const std::string& name) {
  store_->forget(name);
  outputs_.erase(name);
  files_.close_unused();
}

void Hub::hide(std::string_view secret) { add_secret(secret, store_->masks); }

void Hub::diagnose(log::Level /*level*/, std::string_view line) {
  std::string hidden;
  store_->masks.hide(line, line.size(), 0, hidden);
  if (!hidden.ends_with('\n')) hidden += '\n';
  console_.diagnose(hidden);
}

bool Hub::console_lost_output() {
  return console_.outlet(Source::out).lost_output() || console_.outlet(Source::err).lost_output();
}

void Hub::say_unwritten() {
  files_.say_unwritten();
  LineNumber count = 0;
  for (const auto& [name, log] : store_->logs()) count += log.unwritten_lines();
  if (count > 0 && store_->has_journal()) log::warning("lines that the journal could not take: {}", count);
}

}  // namespace pillion::logs
