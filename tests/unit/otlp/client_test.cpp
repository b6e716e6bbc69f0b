#include "otlp/client.hpp"

#include <doctest/doctest.h>

#include <random>
#include <set>

#include "base/text.hpp"
#include "supervise/unit.hpp"
#include "support/captured_log.hpp"
#include "support/core/fake_journal.hpp"
#include "support/fake_launcher.hpp"
#include "support/fake_scheduler.hpp"

namespace pillion::otlp {
namespace {

using Numbers = std::vector<unsigned>;

http::Outcome status(int code, http::Headers headers = {}, std::string body = {}) {
  return http::Response{code, std::move(headers), std::move(body)};
}

const http::Outcome no_connection = http::failure_at(http::Failure::Stage::connect, {"connection refused"});

/// Each line of the process is "<<N>>", which can be found in a request without decoding it.
struct OtlpRig {
  struct Receiver final : http::Transport {
    explicit Receiver(OtlpRig& of)
        : rig(of), answer(rig.clock, [this] { std::exchange(done, {})(outcome); }) {}

    void send(http::Request request, std::function<void(http::Outcome)> on_done) override {
      Numbers numbers;
      for (std::size_t at = 0; (at = request.body.find("<<", at)) != std::string::npos; ++at) {
        if (const auto number =
                parse_integer<unsigned>(request.body.substr(at + 2, request.body.find(">>", at) - at - 2)))
          numbers.push_back(*number);
      }
      rig.times.push_back(rig.clock.now());
      outcome = rig.reply(numbers);
      if (outcome && outcome->ok()) std::ranges::copy(numbers, std::back_inserter(rig.received));
      done = std::move(on_done);
      answer.after(10ms);
    }
    void cancel() override { answer.cancel(); }

    OtlpRig& rig;
    http::Outcome outcome;
    std::function<void(http::Outcome)> done;
    Timer answer;
  };

  OtlpRig() { start(); }

  void start() {
    client.reset();
    unit.emplace(context, config::Process{.name = "web"}, journal, journal.open_checkpoint());
    const auto flush = [this](const std::function<void()>& done) {
      journal.flush();
      done();
    };
    client.emplace(clock,
                   Client::Options{.transport = std::make_unique<Receiver>(*this), .flush_journal = flush});
    client->add(*unit, Source::Beginning::next_line);
  }

  void print(unsigned count) {
    for (; count > 0; --count) journal.add(format("<<{}>>", journal.end()));
  }

  static Numbers from_to(unsigned first, unsigned end) {
    Numbers numbers;
    for (; first < end; ++first) numbers.push_back(first);
    return numbers;
  }

  /// How long `finish` takes.
  Duration finish() {
    const Instant began = clock.now();
    std::optional<Instant> ended;
    client->finish([&] { ended = clock.now(); });
    clock.advance(1min);
    return ended.value() - began;
  }

  test::CapturedLog said;
  test::FakeScheduler clock;
  test::FakeJournal journal{clock};
  test::FakeLauncher launcher{clock};
  supervise::Context context{clock, launcher};
  std::optional<supervise::Unit> unit;
  std::function<http::Outcome(const Numbers&)> reply = [](const Numbers&) { return status(200); };
  std::vector<Instant> times;
  Numbers received;
  std::optional<Client> client;
};

TEST_CASE_FIXTURE(OtlpRig, "a trickle is gathered, a backlog goes at once, and then nothing wakes") {
  print(3);
  clock.advance(Client::gather_time + 20ms);
  CHECK(times.size() == 1);
  print(20'000);
  clock.advance(100ms);
  CHECK(received == from_to(0, 20'003));
  CHECK(journal.released() == 20'003);
  CHECK(clock.idle());
}

TEST_CASE_FIXTURE(OtlpRig, "what is worth another try is kept until it is taken") {
  for (const http::Outcome& failure : {no_connection, status(429), status(502), status(503), status(504)}) {
    reply = [&](const Numbers&) { return failure; };
    times.clear();
    print(2);
    clock.advance(1min);
    CHECK((times.size() > 5 && times.size() < 15));
    reply = [](const Numbers&) { return status(200); };
    clock.advance(10s);
  }
  CHECK(received == from_to(0, 10));
  CHECK(client->health().lines_dropped == 0);
}

TEST_CASE_FIXTURE(OtlpRig, "Retry-After is obeyed, as seconds or as a date, up to an hour") {
  // The fake clock begins at 09:00:00 on that day.
  for (const auto& [text, wait] :
       {std::pair("Fri, 15 Jan 2027 09:02:00 GMT", 120s), {"45", 45s}, {"99999999999999", 3600s}}) {
    reply = [&, header = text](const Numbers&) {
      return times.size() == 1 ? status(429, {{"retry-after", header}}) : status(200);
    };
    times.clear();
    print(1);
    clock.advance(2h);
    REQUIRE(times.size() == 2);
    CHECK(std::chrono::floor<std::chrono::seconds>(times[1] - times[0]) == wait);
  }
}

TEST_CASE_FIXTURE(OtlpRig, "a batch that is too large is halved, down to the one line that never fits") {
  reply = [](const Numbers& numbers) {
    return status(numbers.size() > 100 || std::ranges::count(numbers, 500U) > 0 ? 413 : 200);
  };
  print(5000);
  clock.advance(10s);
  Numbers expected = from_to(0, 5000);
  std::erase(expected, 500);
  CHECK(received == expected);
  CHECK(client->health().lines_dropped == 1);
}

TEST_CASE_FIXTURE(OtlpRig, "every other loss is counted, and holds up no later line") {
  const std::string two_rejected("\x0a\x07\x08\x02\x12\x03old", 9);
  const std::initializer_list<std::pair<http::Outcome, unsigned>> losses{
      {status(400), 5},
      {status(401), 5},
      {status(500), 5},
      {status(302), 5},
      {status(200, {{"content-type", "text/html"}}, "<html>"), 5},
      {status(200, {}, two_rejected), 2},
      {status(200, {{"content-type", "application/json"}},
              R"({"partialSuccess":{"rejectedLogRecords":"99"}})"),
       5},
      {status(200, {}, "\xff\xff\xff"), 0}};
  for (const auto& loss : losses) {
    const std::uint64_t before = client->health().lines_dropped;
    reply = [&](const Numbers&) { return loss.first; };
    print(5);
    clock.advance(1s);
    CHECK(client->health().lines_dropped - before == loss.second);
    CHECK(client->waiting() == 0);
  }
  journal.capacity = 3;
  const Health before = client->health();
  print(10);
  clock.advance(1s);
  CHECK(client->health().lines_dropped - before.lines_dropped == 7);
  CHECK(client->health().lines_sent - before.lines_sent == 3);
}

TEST_CASE_FIXTURE(OtlpRig, "an exit waits for a receiver that works, and not for one that is down") {
  print(50'000);
  SUBCASE("up") {
    CHECK(finish() < 1s);
    CHECK(received.size() == 50'000);
  }
  SUBCASE("down") {
    reply = [](const Numbers&) { return no_connection; };
    CHECK(finish() < 100ms);
  }
  SUBCASE("busy for long") {
    reply = [](const Numbers&) { return status(503, {{"retry-after", "60"}}); };
    CHECK(finish() < 100ms);
  }
  SUBCASE("busy for ever, a second at a time") {
    reply = [](const Numbers&) { return status(503, {{"retry-after", "1"}}); };
    CHECK(finish() == Client::patience);
  }
}

TEST_CASE_FIXTURE(OtlpRig, "a removed process is let go only once its lines are sent") {
  reply = [](const Numbers&) { return no_connection; };
  print(2);
  bool is_released = false;
  client->remove(*unit, [&] { is_released = true; });
  clock.advance(1min);
  CHECK_FALSE(is_released);
  reply = [](const Numbers&) { return status(200); };
  clock.advance(1min);
  CHECK((is_released && received.size() == 2 && journal.saved[Source::section].empty()));
}

TEST_CASE("through outages and kills, every line that reached the journal arrives") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    INFO("seed ", seed);
    std::mt19937 chance(seed);
    OtlpRig rig;
    const std::array fates{status(200), status(200), status(503), no_connection};
    rig.reply = [&](const Numbers&) { return fates[chance() % fates.size()]; };
    for (int step = 0; step < 40; ++step) {
      rig.journal.cold = chance() % 4 == 0;
      rig.print(static_cast<unsigned>(chance() % 20));
      rig.clock.advance(chance() % 2 == 0 ? 1ms * (chance() % 4) : 1ms * (chance() % 900));
      if (chance() % 5 != 0) continue;
      rig.journal.crash(chance() % 2);
      rig.start();
    }
    rig.clock.advance(10min);
    const std::set<unsigned> distinct(rig.received.begin(), rig.received.end());
    REQUIRE(Numbers(distinct.begin(), distinct.end()) ==
            OtlpRig::from_to(0, static_cast<unsigned>(rig.journal.end())));
  }
}

}  // namespace
}  // namespace pillion::otlp
