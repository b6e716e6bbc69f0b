#include "pinboard/held_ids.hpp"

#include <algorithm>
#include <set>

#include "pinboard/wire.hpp"

namespace pillion::pinboard {
namespace {

using instances::Id;

constexpr std::size_t room_for_ids = register_body_limit - (std::size_t{64} << 10U);
constexpr std::size_t departed_remembered = 4096;

/// An upper bound on its bytes in a register call or in an Inventory.
std::size_t listed_size(const Id& id) { return id.text().size() + std::ranges::count(id.text(), '"') + 17; }

}  // namespace

HeldIds::HeldIds(Scheduler& scheduler, const config::Process& spec, std::size_t capacity,
                 instances::Host& host, Requests& requests, Events events)
    : scheduler_(scheduler),
      spec_(spec),
      capacity_(capacity),
      host_(host),
      requests_(requests),
      events_(std::move(events)),
      idle_(scheduler, [this] { evict_idle(); }) {
  host_.listen([this](const instances::Report& report) {
    std::visit([this](const auto& news) { hear(news); }, report);
    events_.changed();
  });
  host_.order(instances::Survey{});
}

HeldIds::~HeldIds() { host_.listen({}); }

std::shared_ptr<Stay> HeldIds::find(std::string_view id) const {
  const auto entry = stays_.find(id);
  return entry == stays_.end() ? nullptr : entry->second;
}

std::shared_ptr<Stay> HeldIds::open(const Id& id) {
  // Listing a stateless child's ids only spares them a move, which is not worth much memory.
  const bool listable = bytes_ + listed_size(id) <= room_for_ids && (!stateless() || size() < capacity_);
  const Id& key = listable && !overflowed() ? id : Id::unlisted();
  if (auto stay = find(key.text())) return stay;
  host_.order(instances::Open{key});
  events_.changed();
  return add(key);
}

std::shared_ptr<Stay> HeldIds::add(const Id& id) {
  const auto [entry, is_new] = stays_.try_emplace(id, std::make_shared<Stay>());
  if (is_new) bytes_ += listed_size(id);
  entry->second->idle_since = scheduler_.now();
  if (spec_.instances == config::Instances::per_id && !idle_.pending()) idle_.after(spec_.idle_timeout);
  return entry->second;
}

void HeldIds::remove(const Id& id) {
  const auto stay = stays_.extract(id).mapped();
  stay->over = true;
  bytes_ -= listed_size(id);
  if (id.listed() && !stay->duplicate) departed_.push_back(id);
  if (departed_.size() > departed_remembered) departed_.pop_front();
  if (stays_.empty()) clearing_ = false;
}

void HeldIds::evict(const std::vector<Id>& ids, Instant force_at) {
  instances::Evict order{.force_at = force_at};
  for (const Id& id : ids) {
    const auto stay = find(id.text());
    if (!stay || (stay->force_at && *stay->force_at <= force_at)) continue;
    if (!std::exchange(stay->force_at, force_at) && !stateless()) ++evictions_;
    order.ids.push_back(id);
  }
  if (order.ids.empty()) return;
  if (!stateless()) requests_.cut([](const Stay& stay) { return stay.force_at.has_value(); });
  host_.order(std::move(order));
}

void HeldIds::evict_duplicates(const std::vector<Id>& ids, Instant force_at) {
  if (ids.empty()) return;
  for (const Id& id : ids) {
    if (const auto stay = find(id.text())) stay->duplicate = true;
  }
  std::erase_if(departed_,
                [all = std::set(ids.begin(), ids.end())](const Id& id) { return all.contains(id); });
  evict(ids, force_at);
}

void HeldIds::evict_all(Instant force_at) {
  std::vector<Id> all;
  all.reserve(size());
  for (const auto& [id, stay] : stays_) all.push_back(id);
  clearing_ = !all.empty();
  evict(all, force_at);
}

void HeldIds::evict_idle() {
  const Instant now = scheduler_.now();
  std::vector<Id> idle;
  std::optional<Instant> next;
  for (const auto& [id, stay] : stays_) {
    if (stay->force_at) continue;
    const Instant expiry = (stay->requests > 0 ? now : stay->idle_since) + spec_.idle_timeout;
    if (stay->requests == 0 && expiry <= now) {
      idle.push_back(id);
    } else {
      next = std::min(std::max(expiry, now + 10ms), next.value_or(Instant::max()));
    }
  }
  idle_.at(next);
  evict(idle, now + spec_.stop_timeout);
}

std::vector<Id> HeldIds::to_reclaim(bool with_departed) const {
  std::vector<Id> ids;
  if (clearing_) return ids;
  for (const auto& [id, stay] : stays_) {
    if (id.listed()) ids.push_back(id);
  }
  if (!with_departed) return ids;
  std::size_t bytes = bytes_;
  for (const Id& id : std::set(departed_.begin(), departed_.end())) {
    if (stays_.contains(id)) continue;
    bytes += listed_size(id);
    if (bytes <= room_for_ids) ids.push_back(id);
  }
  return ids;
}

std::deque<Id> HeldIds::bequeath() const {
  std::deque<Id> dead = departed_;
  std::erase_if(dead, [this](const Id& id) { return overflowed() || stays_.contains(id); });
  return dead;
}

void HeldIds::inherit(std::deque<Id> departed) {
  departed_ = std::move(departed);
  std::erase_if(departed_,
                [this](const Id& id) { return std::ranges::count(spec_.namespaces, id.space()) == 0; });
}

void HeldIds::hear(const instances::Inventory& inventory) {
  if (memo_) return;  // The mirror has been kept up since.
  memo_ = inventory.memo;
  for (const instances::Inventory::Item& item : inventory.items) {
    const auto stay = add(item.id);
    stay->port = item.port;
    if (item.leaving) stay->force_at = Instant::max();
  }
}

void HeldIds::hear(const instances::Opened& opened) {
  if (const auto entry = stays_.find(opened.id); entry != stays_.end()) entry->second->port = opened.port;
}

void HeldIds::hear(const instances::Gone& gone) {
  std::uint16_t forgotten = 0;
  for (const Id& id : gone.ids) {
    const auto stay = find(id.text());
    if (!stay) continue;
    const std::uint16_t port = std::exchange(stay->port, 0);
    if (port != 0 && port != std::exchange(forgotten, port)) events_.port_gone(port);

    // The news took its time, and meanwhile the shared child may have been given the id again.
    const bool revived = spec_.instances == config::Instances::shared && port != 0 && !stay->force_at &&
                         (stay->requests > 0 || stay->forwarded_at > gone.since);
    if (revived) {
      host_.order(instances::Open{id});
    } else {
      remove(id);
    }
  }
}

}  // namespace pillion::pinboard
