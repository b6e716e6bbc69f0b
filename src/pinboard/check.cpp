#include "pinboard/check.hpp"

#include "pinboard/address.hpp"

namespace pillion::pinboard {
namespace {

Result<> judge_trial(const config::Pinboard& settings, const http::Outcome& outcome) {
  if (outcome && outcome->ok())
    return fail("it accepts a call that Pinboard would refuse; check pinboard.url");
  const std::string error = outcome ? error_of(*outcome) : "";
  if (!outcome || outcome->status != 400 || !error.starts_with("expected {")) {
    return fail("{}", refusal_for(outcome).message);
  }
  // The expected shape shows the server's mode.
  const bool hostname_aware = error.contains("hostname");
  if (hostname_aware != settings.hostname.empty()) return {};
  if (hostname_aware) return fail("this Pinboard is hostname-aware; set pinboard.hostname");
  return fail(
      "this Pinboard serves a single hostname; unset pinboard.hostname, env, envs, takeover and epoch");
}

}  // namespace

Result<std::string> find_advertised_url(const config::Pinboard& settings) {
  const auto address = settings.advertise_url ? settings.listen : listen_address(settings);
  if (!address) return std::unexpected(address.error());
  return advertised_url(settings, *address);
}

void check_access(http::Transport& transport, const config::Pinboard& settings,
                  const std::vector<std::string>& namespaces, const std::string& advertised_url,
                  std::function<void(Result<>)> done) {
  const auto token = read_secret(settings.token);
  if (!token) return done(fail("cannot read the token: {}", token.error().message));
  // Pinboard checks the token and its claim before the schema, which fails for want of a client id.
  transport.send(
      register_call(settings, *token, {.namespaces = namespaces, .advertised_url = advertised_url}),
      [settings, done = std::move(done)](const http::Outcome& outcome) {
        done(judge_trial(settings, outcome));
      });
}

}  // namespace pillion::pinboard
