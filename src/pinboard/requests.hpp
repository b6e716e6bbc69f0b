#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/time.hpp"
#include "proxy/exchange.hpp"

namespace pillion::pinboard {

/// An id from when this worker opens it until it is gone. If it comes back, it gets a new HeldId.
/// A request may keep one after it is gone.
struct HeldId {
  std::uint16_t port = 0;           ///< 0 until the Host has opened it.
  std::optional<Instant> force_at;  ///< Set once it is being evicted.
  bool gone = false;
  bool duplicate = false;  ///< Pinboard says that the id is not placed here.
  unsigned requests = 0;
  Instant forwarded_at{};
  Instant idle_since{};
};

/// A request's place in the order of arrival.
enum class Ticket : std::uint64_t {};

struct Request {
  enum class Stage { waiting, forwarded, answered };

  proxy::Exchange* exchange = nullptr;  ///< Null for a free slot.
  Ticket ticket{};
  Instant arrived{};
  Stage stage = Stage::waiting;
  std::shared_ptr<HeldId> held{};
};

/// The requests under way. It allocates only when there are more than ever before.
class Requests {
 public:
  /// The reference is valid until the next `add`.
  Request& add(proxy::Exchange& exchange, Instant now);
  void remove(const proxy::Exchange& exchange, Instant now);

  /// Null if that request has ended.
  Request* find(std::size_t slot, Ticket ticket);

  void bind(Request& request, const std::shared_ptr<HeldId>& held);

  /// Cuts the forwarded requests for the ids that `chosen` picks.
  void cut(const std::function<bool(const HeldId&)>& chosen);

  Ticket next_ticket() const { return next_; }
  /// When the latest request for an id arrived. Pinboard's own probes do not count.
  Instant last_arrival() const { return last_arrival_; }

  /// Whether a request that came before this ticket is unfinished and has an end to wait for.
  bool busy_before(Ticket ticket) const;

 private:
  std::vector<Request> slots_;
  std::vector<std::size_t> free_;
  Ticket next_{};
  Instant last_arrival_{};
};

}  // namespace pillion::pinboard
