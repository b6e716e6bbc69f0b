#include "logs/hub.hpp"

#include <map>

#include "logs/process_output.hpp"
#include "logs/splitter.hpp"

namespace pillion::logs {

struct Hub::Parts {
  Parts(os::Loop& loop, std::unique_ptr<Store> opened, const Options& options)
      : store(std::move(opened)),
        console(loop, options.console, options.out_fd, options.err_fd),
        context{loop, console, *store} {}

  std::unique_ptr<Store> store;
  Console console;
  ProcessOutput::Context context;
  std::map<std::string, ProcessOutput> outputs;
};

Result<std::unique_ptr<Hub>> Hub::open(os::Loop& loop, Executor& disk, Options options) {
  auto store = Store::open(loop, disk,
                           {.journal_dir = std::move(options.journal_dir),
                            .shipped = options.shipped,
                            .browsed = options.browsed,
                            .guard = options.guard});
  if (!store) return std::unexpected(store.error());
  return std::make_unique<Hub>(loop, std::move(*store), options);
}

Hub::Hub(os::Loop& loop, std::unique_ptr<Store> store, const Options& options)
    : parts_(std::make_unique<Parts>(loop, std::move(store), options)) {
  const bool is_raw = options.console == config::Console::raw;
  if (is_raw && !options.shipped && !options.browsed && !parts_->store->has_journal()) return;
  parts_->console.outlet(Source::err).start();
  if (options.console != config::Console::off) parts_->console.outlet(Source::out).start();
}

Hub::~Hub() = default;

Output& Hub::output(const std::string& name, config::Capture capture) {
  ProcessOutput& found = parts_->outputs.try_emplace(name, parts_->context, name).first->second;
  found.set_capture(capture);
  return found;
}

void Hub::forget(const std::string& name) {
  store().forget(name);
  parts_->outputs.erase(name);
}

Store& Hub::store() { return *parts_->store; }

Result<std::unique_ptr<Browser>> Hub::browse(Query query, std::function<void()> more) {
  return Browser::open(store(), std::move(query), std::move(more));
}

void Hub::hide(std::string_view secret) { add_secret(secret, store().masks); }

void Hub::diagnose(log::Level /*level*/, std::string_view line) {
  std::string hidden;
  store().masks.hide(line, line.size(), 0, hidden);
  if (!hidden.ends_with('\n')) hidden += '\n';
  parts_->console.diagnose(hidden);
}

void Hub::flush_console(std::function<void()> done) { parts_->console.flush(std::move(done)); }

bool Hub::console_lost_output() {
  return parts_->console.outlet(Source::out).lost_output() ||
         parts_->console.outlet(Source::err).lost_output();
}

void Hub::restore_journal() { store().restore_markers(); }

void Hub::say_unwritten() {
  LineNumber count = 0;
  for (const auto& [name, log] : store().logs()) count += log.unwritten_lines();
  if (count > 0 && store().has_journal()) log::warning("lines that the journal could not take: {}", count);
}

}  // namespace pillion::logs
