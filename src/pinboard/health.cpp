#include "pinboard/health.hpp"

namespace pillion::pinboard {

void Health::add(const Health& other) {
  if (phase == Phase::serving) phase = other.phase;
  registered = registered && other.registered;
  draining = draining || other.draining;
  operator_drain = operator_drain || other.operator_drain;
  lease_age = std::max(lease_age, other.lease_age);
  renews_by_registering = renews_by_registering || other.renews_by_registering;
  if (last_error.empty()) last_error = other.last_error;
  probed = probed || other.probed;
  for (const auto count : {&Health::ids, &Health::capacity, &Health::evictions, &Health::registrations,
                           &Health::failed_calls, &Health::waiting})
    this->*count += other.*count;
}

}  // namespace pillion::pinboard
