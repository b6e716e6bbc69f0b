#include "pinboard/check.hpp"
#include "support/temp_dir.hpp"
#include "unit/pinboard/rig.hpp"

namespace pillion::test {
namespace {

using pinboard::Refusal;

TEST_CASE_FIXTURE(Rig, "it registers once the child is ready, quietly, and renews at a fifth of the lease") {
  bool listening = false;
  worker.port_check = [&] { return FakeLauncher::Answer{listening ? Result<>() : fail("refused")}; };
  boot();
  clock.advance(5s);
  CHECK(worker.registry.sent.empty());
  CHECK(health().phase == pinboard::Phase::silent);

  listening = true;
  clock.advance(2s);
  REQUIRE(registrations().size() == 1);
  CHECK(session().worker.secret.size() >= 64);
  CHECK(session().worker.headroom == 1000);
  CHECK(health().phase == pinboard::Phase::serving);
  CHECK(health().probed);
  for (const char* field : {"hostname", "env", "takeover", "epoch", "instances", "prevSessionId"}) {
    CHECK_FALSE(registrations()[0].contains(field));
  }

  CHECK(get("a") == 200);
  clock.advance(30s);
  CHECK(renewals().size() == 10);
  CHECK(session().worker.headroom == 999);
  CHECK(log.lines().empty());
}

TEST_CASE("each documented error has its retry rule and says what to change") {
  struct Row {
    int status;
    std::string error;
    Refusal::Kind kind;
    std::string cure;
  };
  using enum Refusal::Kind;
  const std::vector<Row> rows{
      {401, "unauthorized", credential, "PINBOARD_WORKER_TOKEN"},
      {403, "forbidden", credential, "pinboard:worker scope"},
      {503, "not the serving fleet", transient, "pinboard.url"},
      {413, "body too large", too_large, "8 MiB"},
      {400, "invalid json", rejected, "changes the request's body"},
      {403, "namespace not allowed: /superseded", rejected, "change namespaces"},
      {403, "advertiseUrl is not a valid URL", rejected, "pinboard.advertise_url"},
      {403, "advertiseUrl scheme not allowed", rejected, "http or https"},
      {403, "advertiseUrl must not carry credentials", rejected, "without credentials"},
      {403, "backend host not allowed: h", rejected, "allowedBackendHosts"},
      {403, "advertiseUrl port not allowed: 1", rejected, "allowedPorts"},
      {403, "hostname not allowed: h", rejected, "change pinboard.hostname"},
      {403, "env not allowed: e", rejected, "change pinboard.env"},
      {400, "expected { clientId, secret }", rejected, "another version"},
      {400, "namespace must be '/' plus a single path segment: x", rejected, "like /threads"},
      {400, "hostname is required in hostname-aware mode", rejected, "set pinboard.hostname"},
      {400, "invalid hostname: *", rejected, "from pinboard.hostname"},
      {400, "invalid env: *", rejected, "from pinboard.env"},
      {400, "envs key is not a registered namespace: /x", rejected, "pinboard.envs"},
      {400, "instances key is not a registered namespace: /x", too_large, "evicts"},
      {400, "hostname, env, envs, takeover, and nonzero epoch require hostname-aware mode", rejected,
       "unset"},
      {400, "registration probe failed", probe_failed, ""},
      {409, "client belongs to another account", rejected, "pinboard.client_id"},
      {409, "hostname h is bound to env a at epoch 0, not b", rejected, "set pinboard.env"},
      {409, "env a agreed takeover deny at epoch 0, not wind_down", rejected, "set pinboard.takeover"},
  };
  for (const Row& row : rows) {
    CAPTURE(row.error);
    const auto answer =
        pinboard::read_registration(http::Response{row.status, {}, format(R"({{"error":"{}"}})", row.error)});
    REQUIRE_FALSE(answer);
    CHECK(answer.error().kind == row.kind);
    CHECK(answer.error().message.contains(row.error));
    CHECK(answer.error().message.contains(row.cure));
  }
}

TEST_CASE("a reply that does not say enough grants no lease") {
  for (const char* body : {"", "<html>", "[]", "{}", R"({"sessionId":"s"})", R"({"expiresInMs":1000})",
                           R"({"sessionId":"s","expiresInMs":-1})", R"({"sessionId":"s\n","expiresInMs":9})",
                           R"({"sessionId":"s","expiresInMs":9,"duplicates":[{"id":"a"}]})"}) {
    CAPTURE(body);
    CHECK_FALSE(pinboard::read_registration(http::Response{200, {}, body}));
  }
  const auto grant = pinboard::read_registration(
      http::Response{200, {}, R"({"sessionId":"s","expiresInMs":1e300,"drainDeadline":2.5})"});
  CHECK(grant->length == 24h);
  CHECK(grant->drain_deadline == 2500ms);
}

TEST_CASE("an empty body or a JSON object renews, and a web page does not") {
  CHECK(pinboard::read_renewal(http::Response{204, {}, ""}));
  CHECK(pinboard::read_renewal(http::Response{200, {}, "{}"}));
  CHECK_FALSE(pinboard::read_renewal(http::Response{200, {}, "<html>"}));
  CHECK(pinboard::read_renewal(http::Response{409, {}, R"({"error":"superseded"})"}).error().kind ==
        Refusal::Kind::superseded);
}

TEST_CASE_FIXTURE(Rig, "a refusal is logged once, retried ever more seldom, and never shows the token") {
  worker.registry.scripted = {403, {}, R"({"error":"bad sandbox-pinboard-token"})"};
  boot();
  clock.advance(10min);
  CHECK(log.lines().size() == 1);
  CHECK(log.count("sandbox-pinboard-token") == 0);
  CHECK(registrations().size() < 35);
  CHECK_FALSE(health().registered);

  worker.registry.scripted.reset();
  clock.advance(31s);
  CHECK(health().registered);
  CHECK(health().last_error.empty());
}

TEST_CASE_FIXTURE(Rig, "Retry-After is honoured") {
  model.options.serving = false;
  boot();
  clock.advance(800ms);
  CHECK(registrations().size() == 1);
  clock.advance(200ms);
  CHECK(registrations().size() == 2);
}

TEST_CASE_FIXTURE(Rig, "a rotated token is read again, and the session goes on") {
  const TempDir directory;
  worker.settings.token = {.file = directory.write("token", worker.settings.token.value)};
  boot();
  model.options.principals = {{"second", {}}};
  clock.advance(4s);
  CHECK(health().last_error.contains("401"));
  directory.write("token", "second\n");
  clock.advance(2s);
  CHECK(health().last_error.empty());
  CHECK(registrations().size() == 1);
}

TEST_CASE_FIXTURE(Rig, "a failed probe says whether it arrived, and which URL was advertised") {
  SUBCASE("it did not") {
    worker.reachable = false;
    boot();
    CHECK(health().last_error.contains("no probe reached http://w1"));
  }
  SUBCASE("it did") {
    worker.registry.prober = [real = worker.registry.prober](const auto& call) {
      real(call);
      return std::nullopt;
    };
    boot();
    CHECK(health().last_error.contains("the probe reached http://w1"));
  }
}

TEST_CASE_FIXTURE(Rig, "a lost session is replaced at once, and the ids are reclaimed") {
  boot();
  const auto stream = open("caf\u00e9 1", true);
  const std::string first = session().id;
  model.expire(first, clock.now());
  clock.advance(3100ms);
  REQUIRE(registrations().size() == 2);
  CHECK(session().worker.previous_session == first);
  CHECK(model.holder({"", "/threads", "caf\u00e9 1"}, clock.now()) == &session());
  CHECK(stream->open());
  CHECK(children() == 1);
}

TEST_CASE_FIXTURE(Rig, "a child that restarted holds no ids") {
  boot();
  get("a");
  worker.launcher.last().exit(1);
  clock.advance(4s);
  CHECK(health().ids == 0);
  model.expire(session().id, clock.now());
  clock.advance(4s);
  REQUIRE(registrations().size() == 2);
  CHECK_FALSE(registrations()[1].contains("instances"));
}

TEST_CASE_FIXTURE(Rig, "ids that outgrow a register call are all evicted by the next one") {
  boot();
  const std::string padding(1000, 'x');
  for (int number = 0; number < 8500; ++number) {
    const auto exchange = worker.receive(format("/threads/{}{}", number, padding), session().worker.secret);
    clock.settle();
    REQUIRE(status_of(*exchange) == 200);
  }
  CHECK(health().ids < 8200);
  model.expire(session().id, clock.now());
  clock.advance(10s);
  CHECK(registrations().back().size() < 1000);
  CHECK(children() == 2);
  CHECK(health().ids == 0);
  CHECK(health().registered);
}

TEST_CASE_FIXTURE(Rig, "without the renewal call it says so once, and lives by registering again") {
  model.options.renewal_endpoint = false;
  boot();
  CHECK(get("a") == 200);
  for (int second = 0; second < 60; ++second) {
    clock.advance(1s);
    REQUIRE(get("a") == 200);
  }
  CHECK(renewals().size() == 2);
  CHECK(health().renews_by_registering);
  CHECK(log.count("registers again within each lease") == 1);
  CHECK(children() == 1);
}

TEST_CASE_FIXTURE(Rig, "sessions that ran out in a partition say nothing against the renewal call") {
  worker.boot();
  for (int round = 0; round < 3; ++round) {
    while (!health().registered) clock.advance(100ms);
    cut_off();
    clock.advance(20s);
    reconnect();
  }
  clock.advance(10s);
  CHECK_FALSE(health().renews_by_registering);
}

TEST_CASE_FIXTURE(Rig, "hostname-aware fields are sent as configured, and a displaced worker goes silent") {
  model.options.hostname_aware = true;
  worker.settings.hostname = "app.example";
  worker.settings.envs = {{"/threads", "blue"}};
  worker.settings.takeover = config::Takeover::deny;
  boot();
  CHECK(session().worker.envs.at("/threads") == "blue");
  CHECK(session().worker.takeover == "deny");
  const auto request = worker.receive("/threads/a", session().worker.secret);

  FakeWorker rival(clock, model, "w2");
  rival.settings.hostname = "app.example";
  rival.settings.env = "green";
  rival.settings.epoch = 1;
  rival.boot();
  clock.advance(4s);
  CHECK(health().phase == pinboard::Phase::superseded);
  CHECK(log.count("superseded") == 1);
  CHECK(request->open());

  const std::size_t calls = worker.registry.sent.size();
  request->finish();
  clock.advance(1s);
  CHECK_FALSE(worker.has_alive("a"));
  clock.advance(5min);
  CHECK(worker.registry.sent.size() == calls);
}

TEST_CASE_FIXTURE(Rig, "doctor's check finds the fault and makes no session") {
  const auto check = [&] {
    std::string verdict = "no answer";
    pinboard::check_access(worker.registry, worker.settings, {"/threads"}, "http://w1",
                           [&](const Result<>& result) { verdict = result ? "" : result.error().message; });
    clock.advance(1s);
    CHECK(model.sessions().empty());
    return verdict;
  };
  CHECK(check() == "");
  model.options.hostname_aware = true;
  CHECK(check().contains("set pinboard.hostname"));
  model.options.principals.begin()->second.namespaces = {"/other"};
  CHECK(check().contains("namespace not allowed"));
  worker.settings.token.value = "wrong";
  CHECK(check().contains("PINBOARD_WORKER_TOKEN"));
  worker.settings.url.target = "/elsewhere";
  CHECK(check().contains("pinboard.url"));
}

}  // namespace
}  // namespace pillion::test
