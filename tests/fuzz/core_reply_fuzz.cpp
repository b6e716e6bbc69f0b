// Whatever Core answers, and whatever a checkpoint holds: the real client must go on, and send only valid
// beats.

#include <cstdlib>

#include "base/json.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "core/client.hpp"
#include "supervise/unit.hpp"
#include "support/core/fake_journal.hpp"
#include "support/fake_launcher.hpp"
#include "support/fake_scheduler.hpp"

namespace pillion::test {
namespace {

/// Answers each request with the next line of the input, as its body and its cookies.
class ScriptedCore final : public http::Transport {
 public:
  ScriptedCore(Scheduler& scheduler, std::vector<std::string_view>& replies)
      : replies_(replies), answer_(scheduler, [this] { answer(); }) {}

  void send(http::Request request, std::function<void(http::Outcome)> done) override {
    if (!request.body.empty() && !json::parse(request.body)) std::abort();
    if (request.body.contains(R"("ackToken":-)") || request.body.contains(R"("sequence":-)")) std::abort();
    done_ = std::move(done);
    answer_.after(1ms);
  }
  void cancel() override { answer_.cancel(); }

 private:
  void answer() {
    const std::string reply(replies_.empty() ? "" : replies_.back());
    if (!replies_.empty()) replies_.pop_back();
    http::Response response{.status = parse_integer<int>(reply).value_or(200), .body = reply};
    response.headers = {{"set-cookie", "synapsys_session=" + reply},
                        {"set-cookie", "synapsys_csrf=" + reply}};
    std::exchange(done_, {})(response);
  }

  std::vector<std::string_view>& replies_;
  std::function<void(http::Outcome)> done_;
  Timer answer_;
};

/// The first line is its section "core". The input's length decides the kind of process and the credentials.
void run_against(std::string_view input) {
  std::vector<std::string_view> replies = split(input, '\n');
  if (replies.empty()) return;
  std::ranges::reverse(replies);

  FakeScheduler clock;
  FakeJournal journal(clock);
  // The fake journal has a slot for each number that a checkpoint makes it skip.
  if (const auto saved = core::Saved::decode(replies.back())) {
    const auto latest = saved->runs.owed.empty() ? core::RunBinder::OwedRun{} : saved->runs.owed.back();
    if (std::max({saved->cursor, saved->spans.back().first, latest.first, latest.end.value_or(0)}) > 1000)
      return;
  }
  journal.saved[core::Saved::section] = replies.back();
  replies.pop_back();

  FakeLauncher launcher(clock);
  supervise::Context context{clock, launcher};
  const auto type = input.size() % 2 == 0 ? config::ProcessType::endless : config::ProcessType::progressive;
  supervise::Unit unit(context, {.name = "web", .type = type}, journal, journal.open_checkpoint());
  core::Client client(
      clock, {.config = {.worker_name = "worker", .operator_user = input.size() % 4 < 2 ? "" : "operator"},
              .connect = [&] { return std::make_unique<ScriptedCore>(clock, replies); }});
  unit.order(supervise::Want::run, supervise::Origin::pillion);
  client.add(unit);
  unit.set_gate(supervise::Gate::open);
  client.begin();
  for (int turn = 0; turn < 20 && !replies.empty(); ++turn) {
    journal.add("line");
    clock.advance(5s);
  }
  client.last_beat(1s, [] {});
  clock.advance(1s);
}

}  // namespace
}  // namespace pillion::test

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  pillion::log::configure({.sink = [](pillion::log::Level, std::string_view) {}});
  pillion::test::run_against({data, size});
  return 0;
}
