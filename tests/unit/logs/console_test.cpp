#include <sys/stat.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "logs/hub.hpp"
#include "unit/logs/rig.hpp"

namespace pillion::logs {
namespace {

using config::Capture;
using Mode = config::Console;

/// A Hub whose console is a pair of files.
struct HubRig {
  struct Child {
    TestPipe pipe;
    std::unique_ptr<Tap> tap;
  };

  void open(Hub::Options options) {
    if (options.out_fd == STDOUT_FILENO) options.out_fd = out.get();
    if (options.err_fd == STDERR_FILENO) options.err_fd = err.get();
    hub = std::move(Hub::open(loop, disk, std::move(options)).value());
  }

  Child child(const std::string& name, Source source, std::string_view label = {}) const {
    Child made;
    made.tap = hub->output(name, Capture::both).tap(std::move(made.pipe.reading), source, label);
    return made;
  }

  void say(const std::string& name, Source source, std::string_view bytes) const {
    child(name, source).pipe.write(bytes);
  }

  std::string text(const std::string& file) const { return read_file(dir / file, 1U << 20U).value(); }

  std::string flushed(const std::string& file) {
    bool done = false;
    hub->flush_console([&] { done = true; });
    REQUIRE(test::run_until(loop, [&] { return done; }));
    return text(file);
  }

  /// The prefix console without its clock.
  std::string unclocked(const std::string& file) {
    const std::string shown = flushed(file);
    std::string rest;
    for (const auto line : split(shown, '\n')) rest.append(line.substr(9)) += '\n';
    return rest;
  }

  void await(const std::string& file, std::string_view ending) {
    REQUIRE(test::run_until(loop, [&] { return text(file).ends_with(ending); }));
  }

  test::TempDir dir;
  Fd out{::open(dir.write("out", "").c_str(), O_WRONLY | O_CLOEXEC)};
  Fd err{::open(dir.write("err", "").c_str(), O_WRONLY | O_CLOEXEC)};
  os::Loop loop;
  os::Worker disk{loop};
  std::unique_ptr<Hub> hub;
};

TEST_CASE_FIXTURE(HubRig, "the raw console is byte-exact while the stored lines are clean") {
  open({.shipped = true});
  const auto reader = hub->output("web", Capture::both).lines().open_reader();
  hub->hide("hunter22");
  say("web", Source::out, "\x1b[1mhunter22\xff\r\nPassword: ");
  say("web", Source::err, "oops\n");
  hub->output("web", Capture::both).note(Source::out, "ended");
  CHECK(flushed("out") == "\x1b[1mhunter22\xff\r\nPassword: ");
  CHECK(text("err") == "oops\n");
  CHECK(read_all(loop, hub->output("web", Capture::both).lines()) ==
        Numbered{{0, "***\ufffd"}, {1, "Password: "}, {2, "oops"}, {3, "[pillion] ended"}});
}

TEST_CASE_FIXTURE(HubRig, "a raw stream that nothing stores need not pass through") {
  open({});
  CHECK(!hub->output("web", Capture::both).wants(Source::out));
  open({.shipped = true});
  CHECK(!hub->output("web", Capture::stderr_only).wants(Source::out));
  CHECK(hub->output("web", Capture::stderr_only).wants(Source::err));
  open({.browsed = true});
  CHECK(hub->output("web", Capture::none).wants(Source::out));
  open({.console = Mode::off});
  CHECK(hub->output("web", Capture::none).wants(Source::out));
}

TEST_CASE_FIXTURE(HubRig, "the prefix console aligns names, labels lines and hides secrets") {
  open({.console = Mode::prefix});
  hub->hide("hunter22");
  hub->output("worker", Capture::both);
  say("web", Source::out, "a hunter22\n");
  child("worker", Source::out, "id\n7").pipe.write("b\n");
  hub->output("web", Capture::both).note(Source::out, "ended");
  CHECK(unclocked("out") == "web    | a ***\nworker | [id\\x0a7] b\nweb    | [pillion] ended\n");
}

TEST_CASE_FIXTURE(HubRig, "a prompt shows after a moment, and its line is whole in the end") {
  open({.console = Mode::prefix});
  const Child asking = child("a", Source::out);
  asking.pipe.write("Name: ");
  await("out", "a | Name: ");
  std::string expected = "a | Name: x\n";
  SUBCASE("alone") {}
  SUBCASE("interrupted") {
    say("b", Source::out, "hello\n");
    expected = "a | Name: \nb | hello\n" + expected;
  }
  asking.pipe.write("x\n");
  await("out", "x\n");
  CHECK(unclocked("out") == expected);
}

TEST_CASE_FIXTURE(HubRig, "the JSON console has one object a line") {
  open({.console = Mode::json});
  say("web", Source::err, "say \"é\"\n\n\\\n");
  const std::string shown = flushed("err");
  std::vector<std::string> messages;
  for (const auto line : split(shown, '\n')) {
    const auto object = json::parse(line);
    REQUIRE(object);
    CHECK(json::string_at(*object, "process") == "web");
    CHECK(json::string_at(*object, "level") == "error");
    messages.emplace_back(json::string_at(*object, "message").value());
  }
  CHECK(messages == std::vector<std::string>{"say \"é\"", "", "\\"});
}

TEST_CASE_FIXTURE(HubRig, "systemd's journal gets levels and no clock, on the stream that it reads") {
  struct stat status{};
  ::fstat(err.get(), &status);
  ::setenv("JOURNAL_STREAM", format("{}:{}", status.st_dev, status.st_ino).c_str(), 1);
  open({.console = Mode::prefix});
  ::unsetenv("JOURNAL_STREAM");
  say("web", Source::err, "oops\n");
  say("web", Source::out, "fine\n");
  CHECK(flushed("err") == "<3>web | oops\n");
  CHECK(unclocked("out") == "web | fine\n");
}

TEST_CASE_FIXTURE(HubRig, "a diagnostic waits for the end of a child's line, but not for ever") {
  open({.shipped = true});
  say("web", Source::err, "half");
  hub->diagnose(log::Level::info, "one\n");
  say("web", Source::err, " and half\nprompt");
  hub->diagnose(log::Level::info, "two\n");
  await("err", "two\n");
  CHECK(text("err") == "half and half\none\nprompt\ntwo\n");
}

TEST_CASE_FIXTURE(HubRig, "a forgotten process leaves nothing in a hub without a journal") {
  open({.browsed = true});
  say("web", Source::out, "last\n");
  hub->forget("web");
  REQUIRE(test::run_until(loop, [&] { return hub->store().logs().empty(); }));
  CHECK(hub->output("web", Capture::both).lines().end() == 0);
}

TEST_CASE_FIXTURE(HubRig, "imported records keep their numbers, once, and must be well-formed") {
  open({.shipped = true});
  hub->hide("hunter22");
  const std::string head = "2027-01-02T09:10:55.123456Z stdout F ";
  CHECK(hub->store().import("web", 0, head + "a\n"));
  CHECK(hub->store().import("web", 0, head + "a\n" + head + "b hunter22\n"));
  CHECK(hub->store().import("web", 5, head + "c\n"));
  for (const std::string& bad : {head + "d", head + "\xff\n", head + "\x1b\n", head + "d\nnonsense\n"}) {
    CHECK(!hub->store().import("web", 6, bad));
  }
  CHECK(!hub->store().import("web", UINT64_MAX, head + "d\n"));
  CHECK(read_all(loop, hub->output("web", Capture::both).lines()) ==
        Numbered{{0, "a"}, {1, "b ***"}, {5, "c"}});
}

}  // namespace
}  // namespace pillion::logs
