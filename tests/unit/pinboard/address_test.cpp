#include "pinboard/address.hpp"

#include <doctest/doctest.h>

#include "pinboard/check.hpp"
#include "pinboard/client.hpp"
#include "support/run_until.hpp"

namespace pillion::test {
namespace {

config::Pinboard on_loopback(HostPort listen) {
  return {.url = {.server = {"localhost", 1}}, .listen = std::move(listen)};
}

TEST_CASE("the advertised URL is the listener's, as Pinboard reaches it") {
  CHECK(pinboard::find_advertised_url(on_loopback({"", 7070})).value() == "http://127.0.0.1:7070");
  CHECK(pinboard::find_advertised_url(on_loopback({"0.0.0.0", 81})).value() == "http://127.0.0.1:81");
  CHECK(pinboard::find_advertised_url(on_loopback({"::1", 81})).value() == "http://[::1]:81");

  config::Pinboard settings = on_loopback({"", 7070});
  settings.advertise_url = parse_url("https://worker.example").value();
  CHECK(pinboard::find_advertised_url(settings).value() == "https://worker.example");
}

TEST_CASE("a client listens before Pinboard answers, and fails clearly if its port is taken") {
  os::Loop loop;
  const auto client = pinboard::Client::open(loop, {.settings = on_loopback({"", 0})});
  REQUIRE(client);
  REQUIRE(run_until(loop, [&] { return !(*client)->health().advertised_url.empty(); }));

  const HostPort taken = parse_url((*client)->health().advertised_url).value().server;
  const auto second = pinboard::Client::open(loop, {.settings = on_loopback(taken)});
  REQUIRE_FALSE(second);
  CHECK(second.error().message.contains("cannot listen on " + taken.text()));
}

}  // namespace
}  // namespace pillion::test
