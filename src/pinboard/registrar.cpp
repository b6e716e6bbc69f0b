#include "pinboard/registrar.hpp"

#include "base/log.hpp"
#include "logs/masks.hpp"
#include "pinboard/assumed.hpp"

namespace pillion::pinboard {
namespace {

/// A server's error may quote the request.
std::string with_secrets_hidden(std::string_view text, std::initializer_list<std::string_view> secrets) {
  logs::Masks masks;
  for (const std::string_view secret : secrets) {
    if (secret.size() >= 8) masks.add(secret);  // A shorter one would match ordinary words.
  }
  std::string hidden;
  masks.hide(text, text.size(), 0, hidden);
  return hidden;
}

}  // namespace

Registrar::Registrar(Scheduler& scheduler, http::Transport& transport, const Identity& identity,
                     std::function<void(const Answer&)> answered)
    : scheduler_(scheduler),
      transport_(transport),
      identity_(identity),
      answered_(std::move(answered)),
      token_(identity.settings.token, identity.learn_secret),
      credentials_(identity.random) {
  if (identity.learn_secret) identity.learn_secret(credentials_.key());
}

void Registrar::register_with(Standing standing, const std::vector<std::string>& namespaces,
                              std::vector<instances::Id> held) {
  credentials_.next_attempt();
  const Registration registration{.client_id = identity_.client_id,
                                  .secret = credentials_.secret(),
                                  .namespaces = namespaces,
                                  .advertised_url = health_.advertised_url,
                                  .standing = standing,
                                  .challenge = credentials_.challenge(),
                                  .challenge_value = credentials_.challenge_value(),
                                  .instances = std::move(held),
                                  .previous = lease_.session()};
  send(register_call(identity_.settings, token_.current(), registration), standing, read_registration);
}

void Registrar::renew(Standing standing) {
  send(renewal_call(identity_.settings, token_.current(), *lease_.session(), standing), standing,
       read_renewal);
}

void Registrar::go_silent() {
  transport_.cancel();
  lease_.abandon();
}

void Registrar::send(http::Request request, Standing standing, Answer (*read)(const http::Outcome&)) {
  if (!standing.draining) draining_known_since_.reset();
  request.timeout = lease_.begin(scheduler_.now());
  transport_.send(std::move(request), [this, standing, read](const http::Outcome& outcome) {
    const Answer answer = read(outcome);
    if (answer) {
      accept(*answer, standing);
    } else {
      refuse(answer.error());
    }
    answered_(answer);
  });
}

void Registrar::accept(const Grant& grant, Standing standing) {
  const Instant now = scheduler_.now();
  if (lease_.in_flight() == Lease::Call::registration) {
    credentials_.adopt();
    ++health_.registrations;
    log::debug("Pinboard: registered as {}", health_.advertised_url);
  }
  lease_.granted(grant, now);
  if (standing.draining && !draining_known_since_) draining_known_since_ = now;
  health_.last_error.clear();
  outage_.recovered();
  if (std::exchange(error_said_, false)) log::info("Pinboard: the lease is good again");

  // The reply's `draining` is also an echo of our own, which hides an operator's.
  const bool by_operator =
      grant.drain_deadline || (grant.draining && (!standing.draining || health_.operator_drain));
  if (!std::exchange(health_.operator_drain, by_operator) && by_operator) {
    log::info("Pinboard: an operator is draining this worker");
  }
}

void Registrar::refuse(const Refusal& refusal) {
  const bool renewing = lease_.in_flight() == Lease::Call::renewal;
  const bool fell_back = lease_.by_registering();
  lease_.refused(refusal, scheduler_.now(), scheduler_.chance());
  ++health_.failed_calls;

  std::string message = with_secrets_hidden(refusal.message, {token_.current(), credentials_.key()});
  if (refusal.kind == Refusal::Kind::probe_failed) message += "; " + advice_on_probe();
  if (refusal.kind == Refusal::Kind::superseded) return complain(message);
  if (lease_.by_registering() != fell_back) {
    log::warning(
        "Pinboard: it does not take Pillion's renewal call ({}), so Pillion registers again within each "
        "lease; an id placed at such a moment may be evicted as a duplicate",
        message);
    return;
  }
  message = format("cannot {} at {}: {}", renewing ? "renew the lease" : "register",
                   identity_.settings.url.text(), message);
  if (refusal.kind != Refusal::Kind::passing) return complain(message);
  const auto cause = static_cast<int>(std::hash<std::string>()(message));
  if (outage_.is_news(cause, scheduler_.now())) warn(message);
  health_.last_error = std::move(message);
}

std::string Registrar::advice_on_probe() const {
  if (credentials_.latest_probed()) {
    return format("the probe reached {}, but its answer did not get back in time or intact",
                  health_.advertised_url);
  }
  return format(
      "no probe reached {}: set pinboard.advertise_url to a URL by which Pinboard reaches exactly this "
      "Pillion, and check pinboard.listen and the firewall",
      health_.advertised_url);
}

void Registrar::complain(std::string message) {
  if (message != health_.last_error) warn(message);
  health_.last_error = std::move(message);
}

void Registrar::warn(std::string_view message) {
  log::warning("Pinboard: {}", message);
  error_said_ = true;
}

Health Registrar::health() const {
  Health health = health_;
  health.renews_by_registering = lease_.by_registering();
  health.probed = credentials_.probed();
  if (const auto confirmed = lease_.confirmed_at()) health.lease_age = scheduler_.now() - *confirmed;
  return health;
}

}  // namespace pillion::pinboard
