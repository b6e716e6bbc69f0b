#include "sandbox/model/pinboard.hpp"

#include <doctest/doctest.h>

#include "base/json.hpp"

namespace pillion::sandbox {
namespace {

/// JSON text by member name.
using Members = std::map<std::string, std::string>;

std::string text_in(const Response& response, std::string_view key) {
  return std::string(json::string_at(json::parse(response.body).value(), key).value_or(""));
}

std::string refusal(const Response& response) {
  return format("{} {}", response.status, text_in(response, "error"));
}

struct Registry {
  Response post(std::string path, std::string body) {
    const auto prober = [&](const Registration&) {
      return json_response(format(R"({{"value":"{}"}})", proof));
    };
    return pinboard.handle({"POST", std::move(path), {{"Authorization", "Bearer " + token}}, std::move(body)},
                           now, prober);
  }

  Response join(Members members = {}) {
    members.merge(Members{{"clientId", R"("one")"},
                          {"secret", R"("s")"},
                          {"namespaces", R"(["/t"])"},
                          {"advertiseUrl", R"("http://127.0.0.1:80/")"},
                          {"headroom", "10"},
                          {"draining", "false"},
                          {"challenge", R"("c d")"},
                          {"challengeValue", R"("v")"}});
    json::Writer out;
    out.begin_object();
    for (const auto& [name, value] : members) out.key(name).raw(value);
    return post("/registry/register", out.end_object().take());
  }

  std::string session(Members members = {}) { return text_in(join(std::move(members)), "sessionId"); }

  Response renew(const std::string& id, bool draining = false) {
    return post("/registry/heartbeat",
                format(R"({{"sessionId":"{}","headroom":10,"draining":{}}})", id, draining));
  }

  /// The session that gets the request, or the status of the refusal.
  std::string route(std::string_view id, std::string_view hostname = {}) {
    const auto placed = pinboard.place("/t", id, now, hostname);
    return placed ? (*placed)->id : std::to_string(placed.error().status);
  }

  PinboardModel pinboard;
  Instant now;
  std::string token{PinboardModel::default_token};
  std::string proof = "v";
};

TEST_CASE_FIXTURE(Registry, "the checks before the body is read come in their order") {
  token = "new";
  pinboard.options.serving = false;
  const std::string huge(PinboardModel::body_limit + 1, '{');
  CHECK(refusal(post("/registry/register", huge)) == "401 unauthorized");
  pinboard.options.principals[token].worker_scope = false;
  CHECK(refusal(post("/registry/register", huge)) == "403 forbidden");
  pinboard.options.principals[token].worker_scope = true;
  CHECK(refusal(post("/registry/register", huge)) == "503 not the serving fleet");
  CHECK(header(post("/registry/register", huge).headers, "Retry-After") == "1");
  pinboard.options.serving = true;
  CHECK(refusal(post("/registry/register", huge)) == "413 body too large");
  CHECK(refusal(post("/registry/register", "{")) == "400 invalid json");
}

TEST_CASE_FIXTURE(Registry, "a call with every mistake is told of each in the documented order") {
  pinboard.options.hostname_aware = true;
  Principal& claim = pinboard.options.principals[token];
  claim = {.namespaces = {"/t", "/a/b"},
           .backend_hosts = {"127.0.0.1"},
           .ports = {80},
           .hostnames = {"h"},
           .envs = {"e"}};
  proof = "wrong";
  Members call{{"namespaces", R"(["/x"])"},  {"advertiseUrl", R"("nonsense")"},
               {"hostname", R"("A*")"},      {"env", R"("a:b")"},
               {"headroom", R"("1")"},       {"envs", R"({"/y":"e"})"},
               {"instances", R"({"/z":[]})"}};
  const auto mend = [&](std::string_view error, const std::string& member, const std::string& value) {
    const std::string answer = refusal(join(call));
    CHECK_MESSAGE(answer.starts_with(error), answer);
    call[member] = value;
  };
  mend("403 namespace not allowed: /x", "namespaces", R"(["/a/b"])");
  mend("403 advertiseUrl is not a valid URL", "advertiseUrl", R"("ftp://u@localhost:1")");
  mend("403 advertiseUrl scheme not allowed", "advertiseUrl", R"("http://u@localhost:1")");
  mend("403 advertiseUrl must not carry credentials", "advertiseUrl", R"("http://localhost:1")");
  mend("403 backend host not allowed: localhost", "advertiseUrl", R"("http://127.0.0.1:1")");
  mend("403 advertiseUrl port not allowed: 1", "advertiseUrl", R"("http://127.0.0.1")");
  mend("403 hostname not allowed: a*", "hostname", "null");
  mend("403 env not allowed: a:b", "epoch", "0");
  claim = {};
  mend("400 expected { clientId, secret,", "headroom", "-1.5");
  mend(R"(400 namespace must be '/' plus a single path segment: "/a/b")", "namespaces", R"(["/t"])");
  mend("400 hostname is required in hostname-aware mode", "hostname", R"("a*")");
  mend(R"(400 invalid hostname: "a*")", "hostname", R"("h")");
  mend(R"(400 invalid env: "a:b")", "env", R"("e")");
  mend("400 envs key is not a registered namespace: /y", "envs", "{}");
  pinboard.options.hostname_aware = false;
  mend("400 instances key is not a registered namespace: /z", "instances", "{}");
  mend("400 hostname, env, envs, takeover, and nonzero epoch require hostname-aware mode", "env", "null");
  mend("400 hostname, env,", "hostname", "null");
  CHECK(refusal(join(call)) == "400 registration probe failed");
  proof = "v";
  CHECK(session(call).size() == 32);
  claim.account = "another";
  CHECK(refusal(join(call)) == "409 client belongs to another account");
}

TEST_CASE_FIXTURE(Registry, "the probe goes under the advertised URL and carries the secret") {
  join({{"advertiseUrl", R"("http://127.0.0.1:80/base/")"}});
  const Request probe = pinboard.sessions().at(0).worker.probe();
  CHECK(probe.target == "/base/_pinned/challenge?challenge=c%20d");
  CHECK(header(probe.headers, "Pinboard-Proxy-Secret") == "s");
}

TEST_CASE_FIXTURE(Registry, "an id goes to the most headroom, and moves only when that lease ends") {
  CHECK(route("a") == "503");
  const std::string small = session();
  const std::string large = session({{"clientId", R"("two")"}, {"headroom", "50"}});
  CHECK(route("a") == large);
  renew(large, true);
  CHECK(route("a") == large);
  CHECK(route("b") == small);
  now += 14s;
  CHECK(renew(small).status == 200);
  CHECK(route("a") == large);
  now += 1s;
  CHECK(renew(large).status == 410);
  CHECK(route("a") == small);
}

TEST_CASE_FIXTURE(Registry, "reclaim keeps what the previous session still owns, and names the rest") {
  const std::string first = session();
  route("kept");
  route("moved");
  now += 15s;
  const std::string other = session({{"clientId", R"("two")"}});
  CHECK(route("moved") == other);
  const Response again = join(
      {{"prevSessionId", format(R"("{}")", first)}, {"instances", R"({"/t":["kept","moved","unknown"]})"}});
  CHECK(again.body.contains(R"("duplicates":[{"ns":"/t","id":"moved"},{"ns":"/t","id":"unknown"}])"));
  CHECK(route("kept") == text_in(again, "sessionId"));
  CHECK(route("moved") == other);
}

TEST_CASE_FIXTURE(Registry, "a client's newest session gets its new ids") {
  const std::string old = session({{"headroom", "50"}});
  route("a");
  const std::string newest = session();
  CHECK(route("a") == old);
  CHECK(route("b") == newest);
}

TEST_CASE_FIXTURE(Registry, "an operator's drain stops placements, and its deadline releases the ids") {
  const std::string id = session();
  route("a");
  pinboard.drain("one");
  CHECK(renew(id).body.ends_with(R"("draining":true})"));
  CHECK(route("b") == "503");
  pinboard.drain("one", now + 2500ms);
  CHECK(renew(id).body.contains(R"("drainDeadline":2.5)"));
  CHECK(route("a") == id);
  now += 3s;
  CHECK(renew(id).body.contains(R"("drainDeadline":0.0)"));
  CHECK(pinboard.placements(now).empty());
}

TEST_CASE_FIXTURE(Registry, "a higher epoch displaces a binding, which then takes no ids for one lease") {
  pinboard.options.hostname_aware = true;
  const std::string blue = session({{"hostname", R"("H")"}, {"env", R"("blue")"}});
  CHECK(route("a", "h") == blue);
  Members green{{"clientId", R"("two")"}, {"hostname", R"("h")"}, {"env", R"("green")"}};
  CHECK(
      refusal(join(green)) ==
      "409 hostname h is bound to env blue at epoch 0, not green — register with a higher epoch to displace");
  green["epoch"] = "1";
  const std::string displacer = session(green);
  now += 14s;
  CHECK(renew(blue).body.contains(R"("superseded":true)"));
  CHECK_FALSE(renew(displacer).body.contains("superseded"));
  CHECK(route("a", "h") == "503");
  now += 1s;
  CHECK(route("a", "h") == displacer);
}

TEST_CASE_FIXTURE(Registry, "hostnames of one env agree on takeover, and never both hold an id") {
  pinboard.options.hostname_aware = true;
  const std::string first = session({{"hostname", R"("a")"}, {"env", R"("e")"}, {"takeover", R"("deny")"}});
  Members second{{"clientId", R"("two")"}, {"hostname", R"("b")"}, {"env", R"("e")"}};
  CHECK(refusal(join(second)).starts_with("409 env e agreed takeover deny at epoch 0, not wind_down"));
  second["takeover"] = R"("deny")";
  CHECK(join(second).status == 200);
  CHECK(route("x", "a") == first);
  CHECK(route("x", "b") == "409");
}

}  // namespace
}  // namespace pillion::sandbox
