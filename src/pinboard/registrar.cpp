#include "pinboard/registrar.hpp"

#include "base/log.hpp"
#include "logs/masks.hpp"
#include "pinboard/assumptions.hpp"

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
                     std::function<void(const CallResult&)> answered)
    : scheduler_(scheduler),
      transport_(transport),
      identity_(identity),
      answered_(std::move(answered)),
      token_(identity.settings.token, identity.learn_secret),
      credentials_(identity.random) {
  if (identity.learn_secret) identity.learn_secret(credentials_.key());
}

void Registrar::register_with(LoadReport load, const std::vector<std::string>& namespaces,
                              std::vector<instances::Id> held) {
  credentials_.next_attempt();
  const Registration registration{.client_id = identity_.client_id,
                                  .secret = credentials_.secret(),
                                  .namespaces = namespaces,
                                  .advertised_url = health_.advertised_url,
                                  .load = load,
                                  .challenge = credentials_.challenge(),
                                  .challenge_value = credentials_.challenge_value(),
                                  .instances = std::move(held),
                                  .previous = lease_.session()};
  send(register_call(identity_.settings, token_.current(), registration), load, read_registration);
}

void Registrar::renew(LoadReport load) {
  send(renewal_call(identity_.settings, token_.current(), *lease_.session(), load), load, read_renewal);
}

void Registrar::go_silent() {
  transport_.cancel();
  lease_.abandon();
}

void Registrar::send(http::Request request, LoadReport load, CallResult (*read)(const http::Outcome&)) {
  if (!load.draining) draining_known_since_.reset();
  request.timeout = lease_.begin(scheduler_.now());
  transport_.send(std::move(request), [this, load, read](const http::Outcome& outcome) {
    const CallResult answer = read(outcome);
    if (answer) {
      accept(*answer, load);
    } else {
      refuse(answer.error());
    }
    answered_(answer);
  });
}

void Registrar::accept(const Grant& grant, LoadReport load) {
  const Instant now = scheduler_.now();
  if (lease_.in_flight() == Lease::CallKind::registration) {
    credentials_.adopt();
    ++health_.registrations;
    log::debug("Pinboard: registered as {}", health_.advertised_url);
  }
  lease_.granted(grant, now);
  if (load.draining && !draining_known_since_) draining_known_since_ = now;
  health_.last_error.clear();
  outage_.recovered();
  if (error_logged_) log::info("Pinboard: the lease is good again");
  error_logged_ = false;

  // Pinboard also answers `draining` when the call said so. Such a reply cannot show whether an operator is
  // draining too, so the last known answer stands.
  const bool by_operator =
      grant.drain_deadline || (grant.draining && (!load.draining || health_.operator_drain));
  if (by_operator && !health_.operator_drain) log::info("Pinboard: an operator is draining this worker");
  health_.operator_drain = by_operator;
}

void Registrar::refuse(const Refusal& refusal) {
  const bool renewing = lease_.in_flight() == Lease::CallKind::renewal;
  const bool fell_back = lease_.by_registering();
  lease_.refused(refusal, scheduler_.now(), scheduler_.chance());
  ++health_.failed_calls;

  std::string message = with_secrets_hidden(refusal.message, {token_.current(), credentials_.key()});
  if (refusal.kind == Refusal::Kind::probe_failed) message += "; " + advice_on_probe();
  if (refusal.kind == Refusal::Kind::superseded) return report_error(message);
  if (lease_.by_registering() != fell_back) {
    log::warning(
        "Pinboard: it does not take Pillion's renewal call ({}), so Pillion registers again within each "
        "lease; an id placed at such a moment may be evicted as a duplicate",
        message);
    return;
  }
  message = format("cannot {} at {}: {}", renewing ? "renew the lease" : "register",
                   identity_.settings.url.text(), message);
  if (refusal.kind != Refusal::Kind::transient) return report_error(message);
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

void Registrar::report_error(std::string message) {
  if (message != health_.last_error) warn(message);
  health_.last_error = std::move(message);
}

void Registrar::warn(std::string_view message) {
  log::warning("Pinboard: {}", message);
  error_logged_ = true;
}

Health Registrar::health() const {
  Health health = health_;
  health.renews_by_registering = lease_.by_registering();
  health.probed = credentials_.probed();
  if (const auto confirmed = lease_.confirmed_at()) health.lease_age = scheduler_.now() - *confirmed;
  return health;
}

}  // namespace pillion::pinboard
