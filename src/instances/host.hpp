#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "base/time.hpp"
#include "instances/id.hpp"

/// Where ids live. All that passes to and from a Host is plain data, in order and with no reply to wait
/// for, so it can as well be at the far end of a link.
namespace pillion::instances {

/// Asks for an Inventory.
struct Survey {
  bool operator==(const Survey&) const = default;
};

/// Begins to hold an id that is not held. `Opened` follows if it has a child of its own or a shared one, and
/// in any case, at some time, exactly one `Gone`.
struct Open {
  Id id;
  std::uint16_t port = 0;  ///< If not 0, a request has gone there, so that child may have the id already.

  bool operator==(const Open&) const = default;
};

/// Ends those of the ids that are held: gently now, and with SIGKILL at `force_at`.
struct Evict {
  std::vector<Id> ids{};
  Instant force_at{};

  bool operator==(const Evict&) const = default;
};

/// Unless another Fence comes first, the Host evicts every id at `evict_at`, whether or not anybody is
/// listening. It opens none from then on, nor before the first Fence.
struct Fence {
  Instant evict_at{};
  Instant force_at{};
  std::string session{};  ///< Pinboard's, kept for the next Inventory. Never a secret.

  bool operator==(const Fence&) const = default;
};

void fields(auto& io, Survey&) { io.kind("survey"); }
void fields(auto& io, Open& open) { io.kind("open")("id", open.id)("port", open.port); }
void fields(auto& io, Evict& evict) { io.kind("evict")("ids", evict.ids)("forceAt", evict.force_at); }
void fields(auto& io, Fence& fence) {
  io.kind("fence")("evictAt", fence.evict_at)("forceAt", fence.force_at)("session", fence.session);
}

using Order = std::variant<Survey, Open, Evict, Fence>;

/// Everything that the Host holds. It makes all earlier reports obsolete.
struct Inventory {
  struct Item {
    Id id;
    std::uint16_t port = 0;  ///< 0 while its child starts.
    bool leaving = false;

    bool operator==(const Item&) const = default;
  };
  std::vector<Item> items{};
  std::string session{};

  bool operator==(const Inventory&) const = default;
};

/// The id is served on this loopback port until it is Gone.
struct Opened {
  Id id;
  std::uint16_t port = 0;

  bool operator==(const Opened&) const = default;
};

/// The ids are surely dead: evicted, lost with their child, or never started.
struct Gone {
  std::vector<Id> ids{};
  Instant since{};  ///< A request that was forwarded later than this may have brought one back.

  bool operator==(const Gone&) const = default;
};

void fields(auto& io, Inventory::Item& item) {
  io("id", item.id)("port", item.port)("leaving", item.leaving);
}
void fields(auto& io, Inventory& all) { io.kind("inventory")("items", all.items)("session", all.session); }
void fields(auto& io, Opened& opened) { io.kind("opened")("id", opened.id)("port", opened.port); }
void fields(auto& io, Gone& gone) { io.kind("gone")("ids", gone.ids)("since", gone.since); }

using Report = std::variant<Inventory, Opened, Gone>;

/// Call from the loop's thread.
class Host {
 public:
  virtual ~Host() = default;

  virtual void order(Order order) = 0;

  /// Replaces the one listener. It is never called from inside a call on the Host or its Process.
  /// Reports made while there is none are dropped.
  virtual void listen(std::function<void(const Report&)> listener) = 0;
};

}  // namespace pillion::instances
