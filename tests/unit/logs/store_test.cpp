#include "unit/logs/rig.hpp"

namespace pillion::logs {
namespace {

TEST_CASE_FIXTURE(StoreRig, "lines in memory are numbered, read in pieces and freed on release") {
  open({.shipped = true});
  Log& log = store->log("web");
  reader("web");
  add_lines(log, 5000);
  flush();
  CHECK(lines("web") == numbered(0, 5000));
  CHECK(reader("web").read(7, 250).records.size() == 200);
  CHECK(reader("web").read(7, 1).records.size() == 100);
  reader("web").release(5000);
  CHECK(store->usage.memory == 0);
}

TEST_CASE_FIXTURE(StoreRig, "a browsed store keeps a small tail of released lines") {
  open({.shipped = true, .browsed = true});
  Log& log = store->log("web");
  for (int round = 0; round < 100; ++round) add_lines(log, 100);
  reader("web").release(log.end());
  flush();
  CHECK(store->usage.memory > 50'000);
  CHECK(store->usage.memory < 100'000);
}

TEST_CASE_FIXTURE(StoreRig, "past the bound released lines go first, then the noisiest process's oldest") {
  open({.shipped = true, .browsed = true, .memory_bound = 500'000});
  for (const char* name : {"sent", "quiet", "noisy"}) reader(name);
  flush();
  add_lines(store->log("sent"), 300);
  reader("sent").release(300);
  add_lines(store->log("quiet"), 300);
  add_lines(store->log("noisy"), 20'000);
  store->make_room();
  CHECK(store->usage.memory <= 500'000);
  CHECK(store->log("sent").begin() == 300);
  CHECK(lines("quiet") == numbered(0, 300));
  const LineNumber first = reader("noisy").read(0, 1).first;
  CHECK(first > 15'000);
  CHECK(first < 18'000);
  CHECK(lines("noisy") == numbered(first, 20'000));
}

TEST_CASE_FIXTURE(StoreRig, "keep_only_newest holds a backlog near its size until it is lifted") {
  open({.shipped = true});
  Log& log = store->log("web");
  reader("web").keep_only_newest(100'000);
  flush();
  for (int round = 0; round < 100; ++round) add_lines(log, 100);
  const LineNumber first = reader("web").read(0, 1).first;
  CHECK(first > 8500);
  CHECK(first <= 9000);
  reader("web").keep_only_newest(0);
  add_lines(log, 5000);
  CHECK(lines("web") == numbered(first, 15'000));
}

TEST_CASE_FIXTURE(StoreRig, "a note is clean, masked and announced") {
  open({.shipped = true});
  store->masks.add("hunter22");
  Log& log = store->log("web");
  int changes = 0;
  const Subscription subscription = log.changed.subscribe([&] { ++changes; });
  log.skip_to(5);
  log.note(Source::err, "a \x1b[1mhunter22\nb");
  CHECK(changes == 1);
  CHECK(lines("web") == Numbered{{5, "[pillion] a ***"}, {6, "[pillion] b"}});
}

}  // namespace
}  // namespace pillion::logs
