#include "unit/core/fixture.hpp"

namespace pillion::test {
namespace {

CORE_TEST("a beat's body stays within 1 MiB") {
  const Slot& web = server();
  const auto run = start_from_core(web);
  print(web, 200, std::string(15'000, '"'));
  clock.advance(10s);
  CHECK(stored(run).size() == 200);
  for (const Sent& beat : beats) CHECK(beat.request.body.size() <= 1U << 20U);
}

CORE_TEST("floods share a beat equally, and a quiet process gets all of its lines in") {
  const Slot& quiet = server(Start::on_command, "z");
  const std::array floods{&server(Start::on_command, "a"), &server(Start::on_command, "b"),
                          &server(Start::on_command, "c")};
  for (const Slot& slot : slots) start_warm(slot);
  for (const Slot* flood : floods) print(*flood, 8000);
  print(quiet, 20);
  std::map<std::string, int> shares;
  for (const auto& entry : next_beat().logs) ++shares[entry.process_name];
  CHECK(shares == std::map<std::string, int>{{"a", 1660}, {"b", 1660}, {"c", 1660}, {"z", 20}});
}

CORE_TEST("a gap line has the exact count, even when the reply to the lines before it was lost") {
  const Slot& web = server();
  const auto run = start_warm(web);
  web.journal->capacity = 10;
  always(Fate::reply_lost());
  print(web, 5000, "sent");
  next_beat();
  print(web, 133, "later");
  fate = {};
  clock.advance(1min);
  const Texts lines = stored(run);
  REQUIRE(lines.size() == 5011);
  CHECK(lines[4999] == "sent 5000");
  CHECK(lines[5000] == "[pillion] dropped 123 lines that could not be kept for Core");
  CHECK(lines[5001] == "later 124");
  CHECK(client->health_of(*web.process).lines_dropped == 123);
  CHECK(web.journal->released() == web.journal->end());
}

CORE_TEST("batches shrink to what gets through, and grow back") {
  const Slot& web = server();
  const auto run = start_from_core(web);
  Fate too_large = Fate::answer(413);
  SUBCASE("after a 413") {}
  SUBCASE("after a 400") { too_large = Fate::answer(400); }
  SUBCASE("after a timeout") { too_large = Fate::request_lost(); }
  SUBCASE("after a proxy's 502") { too_large = Fate::answer(502); }
  fate = [&](const http::Request& request) { return request.body.size() > 100'000 ? too_large : Fate{}; };
  print(web, 8000);
  REQUIRE(run_until([&] { return network.core.log_counts.stored == 8000; }, 3min));
  CHECK(client->health_of(*web.process).lines_dropped == 0);

  fate = {};
  clock.advance(5min);
  print(web, 15'000);
  CHECK(next_beat(3).logs.size() == 5000);
  pass();
  CHECK(stored(run).size() == 23'000);
}

CORE_TEST("lines that always fail cannot block a command") {
  const Slot& web = server();
  start_from_core(web);
  Fate failure = Fate::request_lost();
  SUBCASE("by a timeout") {}
  SUBCASE("by a 500") { failure = Fate::answer(500); }
  fate = [&](const http::Request&) { return beats.back().logs.empty() ? Fate{} : failure; };
  print(web, 5000);
  press_stop(web);
  next_beat(3);
  CHECK(web.state() == State::idle);
  clock.advance(10min);
  CHECK(client->health_of(*web.process).lines_dropped == 0);
}

CORE_TEST("only a line that Core refuses alone, twice, between accepted empty beats is dropped, and marked") {
  const Slot& web = server();
  const auto run = start_from_core(web);
  int status = 400;
  SUBCASE("by Core's 400") {}
  SUBCASE("by a firewall's 403") { status = 403; }
  fate = [status](const http::Request& request) {
    return request.body.contains("poison") ? Fate::answer(status) : Fate{};
  };
  print(web, 700);
  web.journal->add("poison");
  print(web, 700);
  REQUIRE(run_until([&] { return network.core.log_counts.stored == 1401; }, 3min));
  CHECK(stored(run)[700] == "[pillion] dropped 1 line that Core refused");
  CHECK(log.lines() == Texts{"pillion: warning: dropped a line of web that Core refused\n"});

  const auto alone = [](const Sent& beat) {
    return beat.logs.size() == 1 && beat.logs[0].line.message == "poison";
  };
  CHECK(std::ranges::count_if(beats, alone) == 2);
  CHECK(std::next(std::ranges::find_if(beats, alone))->logs.empty());
}

CORE_TEST("a Core that refuses every beat costs no line") {
  const Slot& web = server();
  const auto run = start_from_core(web);
  print(web, 1);
  for (const int status : {400, 400, 400, 403, 403, 403}) {
    always(Fate::answer(status));
    next_beat(5);
    fate = {};
    next_beat();
  }
  pass();
  CHECK(stored(run) == Texts{"line 1"});
}

CORE_TEST("streams outside `capture` are passed over and released, but Pillion's own lines are sent") {
  Slot& web = server();
  Texts expected{"[pillion] note"};
  SUBCASE("stdout") {
    web.spec.capture = config::Capture::stdout_only;
    expected.emplace_back("out");
  }
  SUBCASE("stderr") {
    web.spec.capture = config::Capture::stderr_only;
    expected.emplace_back("err");
  }
  SUBCASE("none") { web.spec.capture = config::Capture::none; }
  SUBCASE("capture_console off") { options.config.capture_console = false; }
  const auto run = start_from_core(web);
  web.journal->note(logs::Source::err, "note");
  web.journal->add("out");
  web.journal->add("err", logs::Source::err);
  pass();
  CHECK(stored(run) == expected);
  CHECK(web.journal->released() == 3);
}

CORE_TEST("a flood that is not captured causes no early beat and is not kept") {
  Slot& web = server();
  web.spec.capture = config::Capture::none;
  start_from_core(web);
  next_beat();
  const std::size_t before = beats.size();
  print(web, 20'000);
  clock.advance(1s);
  CHECK(beats.size() == before);
  CHECK(web.journal->released() == 20'000);
}

CORE_TEST("lines that must come from the disk follow when they are loaded") {
  const Slot& web = server();
  const auto run = start_warm(web);
  web.journal->cold = true;
  print(web, 5000);
  clock.advance(200ms);
  CHECK(stored(run).size() == 5000);
}

}  // namespace
}  // namespace pillion::test
