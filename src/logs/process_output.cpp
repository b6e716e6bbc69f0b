#include "logs/process_output.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "logs/pipe.hpp"
#include "logs/splitter.hpp"
#include "logs/text.hpp"

namespace pillion::logs {
namespace {

/// How long an unfinished line waits for its end before the console shows it.
constexpr Duration prompt_delay = 200ms;
/// The same for each state of a progress bar, where that takes a line of its own.
constexpr Duration state_delay = 750ms;
/// A bar's state is stored after `state_delay`, and then at pauses that double up to this.
constexpr Duration longest_store_pause = 30s;

std::string label_text(std::string_view label) {
  if (label.empty()) return {};
  std::string text = excerpt(label, 256);
  repair(text);
  return format("[{}] ", text);
}

}  // namespace

class ProcessOutput::Stream final : public Tap {
 public:
  /// Where its bytes go, besides the Log: to one stream of the console, to a file, or nowhere.
  struct Route {
    std::optional<Source> console{};
    std::shared_ptr<LogFile> file{};
  };

  Stream(ProcessOutput& output, Fd from, Source source, std::string_view label, Route route)
      : output_(output),
        context_(output.context_),
        source_(source),
        is_shown_(route.console.has_value()),
        file_(std::move(route.file)),
        writer_{output.name_, route.console.value_or(source)},
        label_(label_text(label)),
        splitter_(context_.store.masks),
        prompt_(context_.loop, [this] { show_unfinished(); }),
        store_state_(context_.loop, [this] { store_state(); }),
        pipe_(
            context_.loop, std::move(from), gates(), [this](std::string_view bytes) { on_bytes(bytes); },
            [this] { on_end(); }) {
    if (!is_shown_) return;
    if (context_.console.mode() != config::Console::off) outlet().start();
    if (context_.console.mode() != config::Console::raw) return;
    // The child then gets the SIGPIPE that it would have got without Pillion.
    console_broke_ = outlet().broke.subscribe([this] { pipe_.close(); });
    if (outlet().broken()) pipe_.close();
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() override { pipe_.close(); }

  void relabel(std::string_view label) override { label_ = label_text(label); }

 private:
  Outlet& outlet() { return context_.console.outlet(writer_.source); }

  bool shows_lines() const { return is_shown_ && context_.console.shows_lines(); }
  bool shows_unfinished() const { return is_shown_ && context_.console.shows_unfinished(writer_.source); }

  std::vector<Gate*> gates() {
    if (is_shown_) return {&outlet().gate, &context_.store.gate};
    if (file_) return {&file_->gate, &context_.store.gate};
    return {&context_.store.gate};
  }

  Batch& new_batch() {
    context_.batch.begin(context_.loop.wall_time(), source_, label_);
    return context_.batch;
  }

  void on_bytes(std::string_view bytes) {
    if (is_shown_) context_.console.show_bytes(writer_, bytes);
    if (file_) file_->write(bytes);
    if (!shows_lines() && !output_.stores(source_) && !output_.last_lines) return;
    if (!had_memory_for([&] { splitter_.feed(bytes, new_batch()); })) return lose(bytes);
    const std::uint64_t stored = stored_state_;
    if (context_.batch.count() > 0) forget_unfinished();
    if (splitter_.in_line()) had_memory_for([this] { time_unfinished(); });
    deliver(context_.batch, stored);
  }

  /// Counts the lines that end in these bytes as lost, and begins afresh.
  void lose(std::string_view bytes) {
    forget_unfinished();
    std::destroy_at(&splitter_);
    std::construct_at(&splitter_, context_.store.masks);
    if (shows_lines()) outlet().count_missed(bytes.size());
    if (!output_.stores(source_)) return;
    output_.log_.lose(std::ranges::count(bytes, '\n'));
    context_.store.make_room();
  }

  void forget_unfinished() {
    prompt_.cancel();
    store_state_.cancel();
    store_pause_ = state_delay;
    stored_state_ = 0;
  }

  void time_unfinished() {
    if (splitter_.is_redrawn() && !store_state_.pending()) store_state_.after(store_pause_);
    if (!shows_unfinished() || prompt_.pending()) return;
    const bool takes_a_line = splitter_.is_redrawn() && !context_.console.is_terminal(writer_.source);
    prompt_.after(takes_a_line ? state_delay : prompt_delay);
  }

  void show_unfinished() {
    // The rest of the line may well be waiting in the pipe.
    if (pipe_.waiting() > 0 && !splitter_.is_redrawn()) return;
    const std::string text = splitter_.preview();
    if (!text.empty()) context_.console.show_unfinished(writer_, context_.loop.wall_time(), label_ + text);
  }

  void store_state() {
    store_pause_ = std::min(2 * store_pause_, longest_store_pause);
    const std::string text = splitter_.preview();
    const std::uint64_t state = stable_hash(label_ + text);
    if (trim(text).empty() || state == stored_state_) return;
    stored_state_ = state;
    Batch& batch = new_batch();
    add_text(text, context_.store.masks, batch);
    if (is_shown_ && !shows_unfinished()) context_.console.show_lines(writer_, batch);
    store(batch.records(), batch.count());
  }

  void on_end() {
    const std::uint64_t stored = stored_state_;
    forget_unfinished();
    if (!splitter_.in_line()) return;
    if (!had_memory_for([this] { splitter_.finish(new_batch()); })) return lose("\n");
    deliver(context_.batch, stored);
  }

  /// A bar that ends in the state that was `stored` last is not stored again.
  void deliver(const Batch& batch, std::uint64_t stored) {
    if (is_shown_ && !had_memory_for([&] { context_.console.show_lines(writer_, batch); }))
      outlet().count_missed(batch.records().size());
    std::string_view rest = batch.records();
    if (stored != 0 && !rest.empty() && stable_hash(Record::take(rest).message) == stored)
      return store(rest, batch.count() - 1);
    store(batch.records(), batch.count());
  }

  void store(std::string_view records, std::size_t count) {
    if (output_.last_lines) had_memory_for([&] { output_.last_lines->add(records); });
    if (!output_.stores(source_)) return;
    output_.log_.append(records, count);
    context_.store.make_room();
  }

  ProcessOutput& output_;
  Context& context_;
  Source source_;
  bool is_shown_;
  std::shared_ptr<LogFile> file_;
  Console::Writer writer_;
  std::string label_;
  Splitter splitter_;
  Timer prompt_;
  Timer store_state_;
  Duration store_pause_ = state_delay;
  std::uint64_t stored_state_ = 0;  ///< A hash of it.
  Pipe pipe_;
  Subscription console_broke_;
};

ProcessOutput::ProcessOutput(Context& context, const std::string& name)
    : context_(context), log_(context.store.log(name)), name_(context.console.add_name(name)) {}

bool ProcessOutput::stores(Source source) const {
  const Store::Policy& policy = context_.store.policy();
  return policy.browsed || (context_.store.has_journal() && policy.journals_all) ||
         (policy.shipped && is_captured(capture_, source));
}

bool ProcessOutput::wants(Source source) const {
  return context_.console.mode() != config::Console::raw || stores(source) || last_lines;
}

bool ProcessOutput::ships_streams_alike() const {
  return capture_ == config::Capture::both || capture_ == config::Capture::none;
}

std::unique_ptr<Tap> ProcessOutput::tap(Fd from, Source source, std::string_view label) {
  return std::make_unique<Stream>(*this, std::move(from), source, label, Stream::Route{.console = source});
}

std::unique_ptr<Tap> ProcessOutput::tap_into(const config::OutputFile& file, Fd from, Source source,
                                             std::string_view label) {
  Stream::Route route;
  if (file.is_console())
    route.console = file.path == config::OutputFile::console_out ? Source::out : Source::err;
  if (file.is_real()) route.file = context_.files.open(file);
  return std::make_unique<Stream>(*this, std::move(from), source, label, std::move(route));
}

void ProcessOutput::note(Source source, std::string_view text) {
  const Batch batch = context_.store.make_note(source, text);
  Console::Writer writer{name_, source};
  context_.console.show_lines(writer, batch);
  log_.append(batch.records(), batch.count());
  if (last_lines) last_lines->add(batch.records());
}

}  // namespace pillion::logs
