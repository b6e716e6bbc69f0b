// Each bug is planted in a port of the real client, where it has the effect of that mistake in the client.

#include <doctest/doctest.h>

#include "simulation/core/story.hpp"

namespace pillion::test {
namespace {

using Sabotage = std::function<void(CoreRig&)>;

/// True if some early seed breaks this promise.
bool catches(std::string_view promise, const Sabotage& sabotage) {
  for (std::uint64_t seed = 1; seed <= 3000; ++seed) {
    if (play(seed, false, sabotage).broken.starts_with(promise)) return true;
  }
  return false;
}

struct Tampering {
  std::function<void(CoreRig&, std::string&)> request = [](CoreRig&, std::string&) {};
  std::function<void(http::Outcome&)> outcome = [](http::Outcome&) {};
  bool sends_twice = false;
};

class TamperedTransport final : public http::Transport {
 public:
  TamperedTransport(CoreRig& rig, Tampering tampering)
      : rig_(rig), tampering_(std::move(tampering)), real_(rig.network.connect()) {}

  void send(http::Request request, std::function<void(http::Outcome)> done) override {
    if (!is_beat(request)) return real_->send(std::move(request), std::move(done));
    tampering_.request(rig_, request.body);
    if (tampering_.sends_twice) real_->send(request, done);
    real_->send(std::move(request), [this, done](http::Outcome outcome) {
      tampering_.outcome(outcome);
      done(std::move(outcome));
    });
  }
  void cancel() override { real_->cancel(); }

 private:
  CoreRig& rig_;
  Tampering tampering_;
  std::unique_ptr<http::Transport> real_;
};

Sabotage on_the_wire(const Tampering& tampering) {
  return [=](CoreRig& rig) {
    rig.options.connect = [&rig, tampering] { return std::make_unique<TamperedTransport>(rig, tampering); };
  };
}

template <typename Journal>
void in_the_journal(CoreRig& rig) {
  for (Slot& slot : rig.slots) {
    const std::size_t capacity = slot.journal->capacity;
    slot.journal = std::make_unique<Journal>(rig.clock);
    slot.journal->capacity = capacity;
    slot.journal->latency = 2s;
  }
}

/// Changes each number that follows this key.
void rewrite(std::string& json, std::string_view key,
             const std::function<std::int64_t(std::int64_t)>& change) {
  const std::string opening = format("\"{}\":", key);
  for (std::size_t at = json.find(opening); at != std::string::npos; at = json.find(opening, at)) {
    at += opening.size();
    const std::size_t size = json.find_first_of(",}", at) - at;
    const auto number = parse_integer<std::int64_t>(std::string_view(json).substr(at, size));
    if (number) json.replace(at, size, std::to_string(change(*number)));
  }
}

TEST_CASE("planted: spawning before the memo is safe") {
  struct Hasty final : FakeJournal {
    explicit Hasty(Scheduler& scheduler) : FakeJournal(scheduler), soon(scheduler, [this] { answer(); }) {}
    void keep(std::string memo, std::function<void(const Result<>&)> kept) override {
      if (kept) waiting.push_back(std::move(kept));
      soon.soon();
      FakeJournal::keep(std::move(memo), {});
    }
    void answer() {
      for (const auto& kept : std::exchange(waiting, {})) kept({});
    }
    std::vector<std::function<void(const Result<>&)>> waiting;
    Timer soon;
  };
  CHECK(catches("no runId is executed twice", in_the_journal<Hasty>));
}

TEST_CASE("planted: passing over lost lines without a word") {
  struct Silent final : FakeJournal {
    using FakeJournal::FakeJournal;
    logs::Excerpt read(logs::LineNumber from, std::size_t max_bytes) override {
      const logs::Excerpt excerpt = FakeJournal::read(from, max_bytes);
      return excerpt.first == from ? excerpt : logs::Excerpt{from, "2027-01-15T08:00:00.000000Z stdout F \n"};
    }
  };
  CHECK(catches("each line is stored or inside a counted gap", in_the_journal<Silent>));
}

TEST_CASE("planted: acking a command on sight") {
  const auto ack_at_once = [](CoreRig& rig, std::string& body) {
    const sandbox::CoreProcess* process = rig.in_core(rig.slots.front());
    if (!process || rig.slots.size() > 1) return;
    rewrite(body, "ackToken", [&](std::int64_t) { return process->desired_token; });
  };
  CHECK(catches("no ack before handling", on_the_wire({.request = ack_at_once})));
}

TEST_CASE("planted: taking a failed beat for a delivery") {
  const auto all_is_well = [](http::Outcome& outcome) {
    if (!outcome) outcome = http::Response{.status = 200, .body = R"({"processes":[]})"};
  };
  CHECK(catches("each line is stored or inside a counted gap", on_the_wire({.outcome = all_is_well})));
}

TEST_CASE("planted: numbering from 1 again after a restart") {
  const auto from_one = [](CoreRig&, std::string& body) {
    rewrite(body, "sequence",
            [](std::int64_t sequence) { return sequence > 1'000'000 ? 1 + (sequence % 8) : sequence; });
  };
  CHECK(catches("no sequence is used twice", on_the_wire({.request = from_one})));
}

TEST_CASE("planted: passing a runId through a double") {
  const auto rounded = [](CoreRig&, std::string& body) {
    rewrite(body, "runId",
            [](std::int64_t run) { return static_cast<std::int64_t>(static_cast<double>(run)); });
  };
  CHECK(catches("each line is stored or inside a counted gap", on_the_wire({.request = rounded})));
}

TEST_CASE("planted: keeping the ack when Core has lost its history") {
  const auto highest = std::make_shared<std::int64_t>();
  const auto never_lower = [highest](CoreRig& rig, std::string& body) {
    if (rig.slots.size() > 1) return;
    rewrite(body, "ackToken", [&](std::int64_t ack) { return *highest = std::max(*highest, ack); });
  };
  CHECK(catches("all converges", [&](CoreRig& rig) {
    *highest = 0;
    on_the_wire({.request = never_lower})(rig);
  }));
}

TEST_CASE("planted: beating while a beat is in flight") {
  CHECK(catches("never two beats in flight", on_the_wire({.sends_twice = true})));
}

}  // namespace
}  // namespace pillion::test
