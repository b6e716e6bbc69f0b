#include "logs/process_output.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "logs/pipe.hpp"
#include "logs/splitter.hpp"
#include "logs/text.hpp"

namespace pillion::logs {
namespace {

/// How long an unfinished line waits for its end before the console shows it.
constexpr Duration prompt_delay = 200ms;

std::string label_text(std::string_view label) {
  if (label.empty()) return {};
  std::string text = excerpt(label, 256);
  repair(text);
  return format("[{}] ", text);
}

}  // namespace

class ProcessOutput::Stream final : public Tap {
 public:
  Stream(ProcessOutput& output, Fd from, Source source, std::string_view label)
      : output_(output),
        context_(output.context_),
        voice_{output.speaker_, source},
        label_(label_text(label)),
        splitter_(context_.store.masks),
        prompt_(context_.loop, [this] { show_unfinished(); }),
        pipe_(
            context_.loop, std::move(from), {&outlet().gate, &context_.store.gate},
            [this](std::string_view bytes) { on_bytes(bytes); }, [this] { on_end(); }) {
    if (context_.console.mode() != config::Console::raw) return;
    // The child then gets the SIGPIPE that it would have got without Pillion.
    console_broke_ = outlet().broke.subscribe([this] { pipe_.close(); });
    if (outlet().broken()) pipe_.close();
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() override { pipe_.close(); }

 private:
  Outlet& outlet() { return context_.console.outlet(voice_.source); }

  Batch& new_batch() {
    context_.batch.begin(context_.loop.wall_time(), voice_.source, label_);
    return context_.batch;
  }

  void on_bytes(std::string_view bytes) {
    context_.console.show_bytes(voice_, bytes);
    if (!context_.console.shows_lines() && !output_.stores(voice_.source)) return;
    Batch& batch = new_batch();
    splitter_.feed(bytes, batch);
    if (context_.console.shows_unfinished(voice_.source)) time_prompt(batch.count() > 0);
    deliver(batch);
  }

  /// A terminal redraws a line that keeps changing. Elsewhere each state would be a line, so it must rest.
  void time_prompt(bool is_new_line) {
    if (!splitter_.in_line()) return prompt_.cancel();
    if (is_new_line || !prompt_.pending() || !context_.console.is_terminal(voice_.source)) {
      prompt_.after(prompt_delay);
    }
  }

  void show_unfinished() {
    // The rest of the line may well be waiting in the pipe.
    if (pipe_.waiting() > 0) return;
    const std::string text = splitter_.preview();
    if (!text.empty()) context_.console.show_unfinished(voice_, context_.loop.wall_time(), label_ + text);
  }

  void on_end() {
    prompt_.cancel();
    if (!splitter_.in_line()) return;
    Batch& batch = new_batch();
    splitter_.finish(batch);
    deliver(batch);
  }

  void deliver(const Batch& batch) {
    context_.console.show_lines(voice_, batch);
    if (!output_.stores(voice_.source)) return;
    output_.log_.append(batch.records(), batch.count());
    context_.store.make_room();
  }

  ProcessOutput& output_;
  Context& context_;
  Console::Voice voice_;
  std::string label_;
  Splitter splitter_;
  Timer prompt_;
  Pipe pipe_;
  Subscription console_broke_;
};

ProcessOutput::ProcessOutput(Context& context, const std::string& name)
    : context_(context), log_(context.store.log(name)), speaker_(context.console.introduce(name)) {}

bool ProcessOutput::stores(Source source) const {
  const Store::Policy& policy = context_.store.policy();
  const auto alone = source == Source::out ? config::Capture::stdout_only : config::Capture::stderr_only;
  const bool captured = capture_ == config::Capture::both || capture_ == alone;
  return policy.browsed || context_.store.has_journal() || (policy.shipped && captured);
}

bool ProcessOutput::wants(Source source) const {
  return context_.console.mode() != config::Console::raw || stores(source);
}

std::unique_ptr<Tap> ProcessOutput::tap(Fd from, Source source, std::string_view label) {
  return std::make_unique<Stream>(*this, std::move(from), source, label);
}

void ProcessOutput::note(Source source, std::string_view text) {
  const Batch batch = context_.store.make_note(source, text);
  Console::Voice voice{speaker_, source};
  context_.console.show_lines(voice, batch);
  log_.append(batch.records(), batch.count());
}

}  // namespace pillion::logs
