#include <doctest/doctest.h>

#include <set>

#include "config/load.hpp"
#include "config/names.hpp"
#include "config/paths.hpp"
#include "config/setting.hpp"
#include "support/temp_dir.hpp"

namespace pillion::config {
namespace {

Config wrapping(Flags flags, Environment environment = {}) {
  const auto config = load({Mode::run, std::move(flags), std::move(environment), "", true, {"./server"}});
  REQUIRE_MESSAGE(config, config.error().message);
  return *config;
}

TEST_CASE("flags are distinct, and no variable could come from a Kubernetes service link") {
  std::set<std::string_view> flags;
  for (const Section& section : sections()) {
    for (const Setting& setting : section.settings) {
      CHECK((setting.flag.empty() || flags.insert(setting.flag).second));
      CHECK_FALSE(setting.variable.ends_with("_PORT"));
    }
  }
}

TEST_CASE("each default that the table states as a value is the real one") {
  for (const Section& section : sections()) {
    for (const auto& [key, flag, name, field, fallback, help, scope, secret, credential] : section.settings) {
      if (fallback.empty() || fallback.contains(' ') || fallback == "off") continue;
      Draft draft;
      REQUIRE(field.read(draft, {.items = {std::string(fallback)}}));
      CHECK(field.show(draft) == field.show({}));
    }
  }
}

TEST_CASE("a wrapped command is named after its script") {
  CHECK(default_process_name({"/usr/bin/redis-server", "x.conf"}) == "redis-server");
  CHECK(default_process_name({"python3.11", "-W", "ignore", "jobs/report.py"}) == "report.py");
  CHECK(default_process_name({"env", "A=b", "python3", "-m", "http.server"}) == "http.server");
  CHECK(default_process_name({"\n"}) == "main");
}

TEST_CASE("a shell's script is named after the program that does its work") {
  const auto name = [](const char* script) { return default_process_name({"/bin/bash", "-ec", script}); };
  CHECK(name("date") == "date");
  CHECK(name("cd /srv && . ./env && mkdir -p out; exec python3 jobs/report.py >out/log") == "report.py");
  CHECK(name("sleep $((RANDOM % 60))") == "sleep");
  CHECK(name("pg_dump shop | gzip >\"/backups/$(date +%F).gz\"") == "pg_dump");
  CHECK(name("LANG=C nice $HOME/bin/backup") == "backup");
  for (const char* script :
       {"nice -n 10 tar c .", "(cd x; tar c .)", "flock -w 5 /run/lock timeout 1h env -i A=b tar c ."})
    CHECK(name(script) == "tar");
  for (const char* script : {"", "echo hi; exit 3", "(", "$JOB", "'"}) CHECK(name(script) == "bash");
}

TEST_CASE("a worker's name stays one segment of a path") {
  CHECK(path_segment("shop@host") == "shop@host");
  CHECK(path_segment("../a") == "%2E.%2Fa");
  CHECK(path_segment(std::string(255, '/')).size() < 255);
}

TEST_CASE("a probe's flag is a URL, an address, notify or a command") {
  const auto action = [](const char* text) {
    return wrapping({{"ready", {text}}}, {{"PORT", "81"}}).processes[0].ready->action;
  };
  CHECK(action("http://localhost:${PORT}/up") == Action(HttpAction{.url = "http://localhost:81/up"}));
  CHECK(action("tcp://:$PORT") == Action(TcpAction{"localhost:81"}));
  CHECK(action("test -e up") == Action(Command{{"/bin/sh", "-c", "test -e up"}, true}));
  CHECK_FALSE(action("notify"));
}

TEST_CASE("a unit gives the directories and the token, but only to the outermost Pillion") {
  const test::TempDir credentials;
  const std::string token = credentials.write("core-token", "t\n");
  const Config outer = wrapping({}, {{"STATE_DIRECTORY", "/s:/t"},
                                     {"RUNTIME_DIRECTORY", "/r"},
                                     {"CREDENTIALS_DIRECTORY", credentials.path()},
                                     {"NOTIFY_SOCKET", "/n"},
                                     {"PILLION_ADMIN_LISTEN", ":9"},
                                     {"SYNAPSYS_CORE_URL", "http://127.0.0.1"}});
  CHECK(outer.state_dir == "/s/.pillion");
  CHECK(outer.socket == "/r/pillion.sock");
  CHECK(outer.core->token.file == token);
  CHECK(outer.child_environment.size() == 3);

  Environment inherited = outer.child_environment;
  inherited["PILLION_TREE"] = "1.1";
  const Config inner = wrapping({}, inherited);
  CHECK((inner.state_dir.empty() && inner.socket.empty() && !inner.core && !inner.admin_listen));
}

TEST_CASE("the socket is found though the file has become invalid") {
  const test::TempDir dir;
  const Environment environment{{"HOME", "/h"}};
  dir.write("pillion.toml", "oops = [\n[core]\nworker_name = 'w'\n[process.a]\ncommand = \"x");
  CHECK(locate({}, environment, dir.path())->sockets ==
        std::vector<std::string>{"/h/.local/state/pillion/w/pillion.sock", "/run/pillion/pillion.sock"});
  CHECK(locate({}, environment, "/etc/pillion/shop/pillion.toml")->sockets.back() ==
        "/run/pillion-shop/pillion.sock");
  CHECK(locate({{"socket", {"/s"}}}, environment, dir.path())->sockets == std::vector<std::string>{"/s"});
}

}  // namespace
}  // namespace pillion::config
