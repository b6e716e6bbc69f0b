#include "pinboard/requests.hpp"

#include <algorithm>
#include <utility>

namespace pillion::pinboard {

Request& Requests::add(proxy::Exchange& exchange, Instant now) {
  if (free_.empty()) {
    free_.push_back(slots_.size());
    slots_.emplace_back();
  }
  exchange.tag = free_.back();
  free_.pop_back();
  const Ticket ticket = std::exchange(next_, Ticket{std::to_underlying(next_) + 1});
  return slots_[exchange.tag] = {.exchange = &exchange, .ticket = ticket, .arrived = now};
}

void Requests::remove(const proxy::Exchange& exchange, Instant now) {
  Request& request = slots_[exchange.tag];
  if (request.held) {
    --request.held->requests;
    request.held->idle_since = now;
  }
  request = {};
  free_.push_back(exchange.tag);
}

Request* Requests::find(std::size_t slot, Ticket ticket) {
  Request& request = slots_[slot];
  return request.exchange && request.ticket == ticket ? &request : nullptr;
}

void Requests::bind(Request& request, const std::shared_ptr<HeldId>& held) {
  if (request.held) --request.held->requests;
  request.held = held;
  ++held->requests;
  last_arrival_ = std::max(last_arrival_, request.arrived);
}

void Requests::cut(const std::function<bool(const HeldId&)>& chosen) {
  // NOLINTNEXTLINE(modernize-loop-convert): a cut may let a connection's next request in
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    Request& request = slots_[slot];
    if (!request.exchange || request.stage != Request::Stage::forwarded || !chosen(*request.held)) continue;
    request.stage = Request::Stage::answered;
    request.exchange->cut();
  }
}

bool Requests::busy_before(Ticket ticket) const {
  return std::ranges::any_of(slots_, [ticket](const Request& request) {
    return request.exchange && request.ticket < ticket && request.stage != Request::Stage::answered &&
           !request.exchange->endless();
  });
}

}  // namespace pillion::pinboard
