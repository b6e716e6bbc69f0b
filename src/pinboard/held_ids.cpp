#include "pinboard/held_ids.hpp"

#include <algorithm>
#include <ranges>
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

HeldIds::HeldIds(Scheduler& scheduler, const supervise::Process& process, std::size_t capacity,
                 instances::Host& host, Events events)
    : scheduler_(scheduler),
      process_(process),
      instances_(process.spec().instances),
      capacity_(capacity),
      host_(host),
      events_(std::move(events)),
      idle_(scheduler, [this] { evict_idle(); }) {
  host_.listen([this](const instances::Report& report) {
    std::visit([this](const auto& one) { on_report(one); }, report);
    events_.changed();
  });
  host_.order(instances::Survey{});
}

HeldIds::~HeldIds() { host_.listen({}); }

std::shared_ptr<HeldId> HeldIds::find(std::string_view id) const {
  const auto entry = held_.find(id);
  return entry == held_.end() ? nullptr : entry->second;
}

std::shared_ptr<HeldId> HeldIds::open(const Id& id) {
  // Listing a stateless child's ids only spares them a move, which is not worth much memory.
  const bool listable = bytes_ + listed_size(id) <= room_for_ids && (!stateless() || size() < capacity_);
  const Id& key = listable && !overflowed() ? id : Id::unlisted();
  if (auto held = find(key.text())) return held;
  host_.order(instances::Open{key});
  events_.changed();
  return add(key);
}

std::shared_ptr<HeldId> HeldIds::add(const Id& id) {
  const auto [entry, is_new] = held_.try_emplace(id, std::make_shared<HeldId>());
  if (is_new) bytes_ += listed_size(id);
  ++changes_;
  most_remembered_ = std::max(most_remembered_, size() + departed_remembered);
  if (size() + departed_.size() > most_remembered_) departed_.pop_front();
  entry->second->idle_since = scheduler_.now();
  entry->second->child = process_.status().child;
  if (instances_ == config::Instances::per_id && !idle_.pending()) idle_.after(process_.spec().idle_timeout);
  return entry->second;
}

void HeldIds::remove(const Id& id) {
  const auto held = held_.extract(id).mapped();
  held->gone = true;
  bytes_ -= listed_size(id);
  if (id.listed() && !held->duplicate) departed_.push_back(id);
  if (held_.empty()) clearing_ = false;
}

void HeldIds::evict(const std::vector<Id>& ids, Instant force_at) {
  instances::Evict order{.force_at = force_at};
  for (const Id& id : ids) {
    const auto held = find(id.text());
    if (!held || (held->force_at && *held->force_at <= force_at)) continue;
    if (!held->force_at && !stateless()) ++evictions_;
    held->force_at = force_at;
    order.ids.push_back(id);
  }
  if (order.ids.empty()) return;
  if (!stateless()) events_.cut_evicted();
  host_.order(std::move(order));
}

void HeldIds::evict_duplicates(const std::vector<Id>& ids, Instant force_at) {
  if (ids.empty()) return;
  ++changes_;
  for (const Id& id : ids) {
    if (const auto held = find(id.text())) held->duplicate = true;
  }
  std::erase_if(departed_,
                [all = std::set(ids.begin(), ids.end())](const Id& id) { return all.contains(id); });
  evict(ids, force_at);
}

void HeldIds::evict_all(Instant force_at) {
  std::vector<Id> all;
  all.reserve(size());
  for (const auto& [id, held] : held_) all.push_back(id);
  clearing_ = !all.empty();
  evict(all, force_at);
}

void HeldIds::evict_idle() {
  const Instant now = scheduler_.now();
  std::vector<Id> idle;
  std::optional<Instant> next;
  for (const auto& [id, held] : held_) {
    if (held->force_at) continue;
    const Instant expiry = (held->requests > 0 ? now : held->idle_since) + process_.spec().idle_timeout;
    if (held->requests == 0 && expiry <= now) {
      idle.push_back(id);
    } else {
      next = std::min(std::max(expiry, now + 10ms), next.value_or(Instant::max()));
    }
  }
  idle_.at(next);
  evict(idle, now + process_.spec().stop_timeout);
}

std::vector<Id> HeldIds::to_reclaim(bool with_departed) const {
  if (clearing_) return {};
  std::vector<Id> ids = with_departed ? placed() : std::vector<Id>();
  for (const auto& [id, held] : held_) {
    if (id.listed() && (!with_departed || held->duplicate)) ids.push_back(id);
  }
  return ids;
}

std::vector<Id> HeldIds::placed() const {
  std::vector<Id> ids;
  std::set<std::string_view> seen;
  std::size_t bytes = bytes_;
  for (const Id& id : departed_ | std::views::reverse) {
    if (held_.contains(id) || !seen.insert(id.text()).second) continue;
    bytes += listed_size(id);
    if (bytes <= room_for_ids) ids.push_back(id);
  }
  std::ranges::reverse(ids);
  for (const auto& [id, held] : held_) {
    if (id.listed() && !held->duplicate) ids.push_back(id);
  }
  return ids;
}

std::deque<Id> HeldIds::departed(bool all_are_dead) const {
  if (all_are_dead) {
    const std::vector<Id> all = placed();
    return {all.begin(), all.end()};
  }
  std::deque<Id> dead = departed_;
  std::erase_if(dead, [this](const Id& id) { return overflowed() || held_.contains(id); });
  return dead;
}

void HeldIds::set_departed(std::deque<Id> departed) {
  departed_ = std::move(departed);
  most_remembered_ = departed_.size();
  std::erase_if(departed_, [this](const Id& id) {
    return std::ranges::count(process_.spec().namespaces, id.space()) == 0;
  });
}

void HeldIds::on_report(const instances::Inventory& inventory) {
  if (previous_session_) return;  // The mirror has been kept up since.
  previous_session_ = inventory.session;
  for (const instances::Inventory::Item& item : inventory.items) {
    const auto held = add(item.id);
    held->port = item.port;
    held->was_opened = item.port != 0;
    if (item.leaving) held->force_at = Instant::max();
  }
}

void HeldIds::on_report(const instances::Opened& opened) {
  const auto entry = held_.find(opened.id);
  if (entry == held_.end()) return;
  entry->second->port = opened.port;
  entry->second->was_opened = true;
}

void HeldIds::on_report(const instances::Gone& gone) {
  for (const Id& id : gone.ids) {
    const auto held = find(id.text());
    if (!held) continue;
    const std::uint16_t port = std::exchange(held->port, 0);
    if (port != 0 && instances_ == config::Instances::per_id) events_.port_gone(port);

    // The shared child drops the id, a request for it is forwarded, and only then does the Gone arrive here.
    // That request has brought the id back, so it stays held.
    const bool revived = instances_ == config::Instances::shared && port != 0 && !held->force_at &&
                         (held->requests > 0 || held->forwarded_at > gone.since);
    if (revived) {
      host_.order(instances::Open{id, port});
    } else {
      remove(id);
    }
  }
}

}  // namespace pillion::pinboard
