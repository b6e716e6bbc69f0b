#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "base/time.hpp"
#include "proxy/exchange.hpp"

namespace pillion::routing {

struct Backend;

/// A request's place in the order of arrival.
enum class Ticket : std::uint64_t {};

struct Request {
  enum class Stage { waiting, forwarded, answered };

  proxy::Exchange* exchange = nullptr;  ///< Null for a free slot.
  Ticket ticket{};
  Instant arrived{};
  Stage stage = Stage::waiting;
  std::size_t waiting_bytes = 0;  ///< What it counts for among those that wait, or 0.
  // Once it is forwarded.
  std::shared_ptr<Backend> backend{};
  Instant forwarded_at{};

  std::size_t slot() const { return exchange->tag; }
};

/// The requests under way. It allocates only when there are more than ever before.
class Requests {
 public:
  using Choice = std::function<bool(const Request&)>;

  /// The reference is valid until the next `add`.
  Request& add(proxy::Exchange& exchange, Instant now);
  Request& of(const proxy::Exchange& exchange) { return slots_[exchange.tag]; }
  void remove(Request& request);

  /// Null if that request has ended.
  Request* find(std::size_t slot, Ticket ticket);

  /// Cuts the chosen ones among those that are forwarded.
  void cut(const Choice& chosen);

  /// Whether a chosen one is unfinished and has an end to wait for.
  bool is_busy(const Choice& chosen) const;
  bool is_busy_before(Ticket ticket) const;
  Ticket next_ticket() const { return next_; }

 private:
  std::vector<Request> slots_;
  std::vector<std::size_t> free_;
  Ticket next_{};
};

}  // namespace pillion::routing
