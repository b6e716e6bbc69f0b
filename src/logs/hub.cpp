#include "logs/hub.hpp"

#include <map>

#include "logs/merger.hpp"
#include "logs/process_output.hpp"
#include "logs/splitter.hpp"

namespace pillion::logs {
namespace {

class RealHub final : public Hub {
 public:
  RealHub(os::Loop& loop, Executor& disk, const Options& options, std::unique_ptr<Store> store)
      : disk_(disk),
        store_(std::move(store)),
        console_(loop, options.console, options.out_fd, options.err_fd),
        context_{loop, console_, *store_} {
    const bool is_raw = options.console == config::Console::raw;
    if (is_raw && !options.shipped && !options.browsed && !store_->has_journal()) return;
    console_.outlet(Source::err).start();
    if (options.console != config::Console::off) console_.outlet(Source::out).start();
  }

  Output& output(const std::string& name, config::Capture capture) override {
    ProcessOutput& found = outputs_.try_emplace(name, context_, name).first->second;
    found.set_capture(capture);
    return found;
  }

  Store& store() override { return *store_; }

  bool import(const std::string& name, LineNumber first, std::string_view records) override {
    return store_->import(name, first, records);
  }

  Result<std::unique_ptr<Browser>> browse(Query query, std::function<void()> more) override {
    return Merger::open(context_.loop, disk_, *store_, std::move(query), std::move(more));
  }

  void hide(std::string_view secret) override { add_secret(secret, store_->masks); }

  void diagnose(log::Level /*level*/, std::string_view line) override {
    std::string hidden;
    store_->masks.hide(line, line.size(), 0, hidden);
    if (!hidden.ends_with('\n')) hidden += '\n';
    console_.diagnose(hidden);
  }

  void flush_console(std::function<void()> done) override { console_.flush(std::move(done)); }
  bool console_lost_output() override {
    return console_.outlet(Source::out).lost_output() || console_.outlet(Source::err).lost_output();
  }
  void restore_journal() override { store_->restore_markers(); }
  void flush_journal(std::function<void()> done) override { store_->flush(std::move(done)); }

  void say_unwritten() override {
    LineNumber count = 0;
    for (const auto& [name, log] : store_->logs()) count += log.unwritten_lines();
    if (count > 0 && store_->has_journal()) log::warning("lines that the journal could not take: {}", count);
  }

 private:
  Executor& disk_;
  std::unique_ptr<Store> store_;
  Console console_;
  ProcessOutput::Context context_;
  std::map<std::string, ProcessOutput> outputs_;
};

}  // namespace

Result<std::unique_ptr<Hub>> Hub::open(os::Loop& loop, Executor& disk, Options options) {
  auto store = Store::open(loop, disk,
                           {.journal_dir = std::move(options.journal_dir),
                            .shipped = options.shipped,
                            .browsed = options.browsed,
                            .guard = options.guard});
  if (!store) return std::unexpected(store.error());
  return std::make_unique<RealHub>(loop, disk, options, std::move(*store));
}

}  // namespace pillion::logs
