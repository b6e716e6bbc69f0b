#include "routing/requests.hpp"

#include <algorithm>
#include <utility>

namespace pillion::routing {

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

void Requests::remove(Request& request) {
  const std::size_t slot = request.slot();
  request = {};
  free_.push_back(slot);
}

Request* Requests::find(std::size_t slot, Ticket ticket) {
  Request& request = slots_[slot];
  return request.exchange && request.ticket == ticket ? &request : nullptr;
}

void Requests::cut(const Choice& chosen) {
  // NOLINTNEXTLINE(modernize-loop-convert): a cut may let a connection's next request in
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    Request& request = slots_[slot];
    if (!request.exchange || request.stage != Request::Stage::forwarded || !chosen(request)) continue;
    request.stage = Request::Stage::answered;
    request.exchange->cut();
  }
}

bool Requests::is_busy(const Choice& chosen) const {
  return std::ranges::any_of(slots_, [&](const Request& request) {
    return request.exchange && request.stage != Request::Stage::answered && chosen(request) &&
           !request.exchange->endless();
  });
}

bool Requests::is_busy_before(Ticket ticket) const {
  return is_busy([ticket](const Request& request) { return request.ticket < ticket; });
}

}  // namespace pillion::routing
