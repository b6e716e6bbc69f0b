#include "supervise/table.hpp"

#include <algorithm>
#include <ranges>

#include "base/log.hpp"
#include "config/replicas.hpp"

namespace pillion::supervise {
namespace {

/// Whether the new one would take the requests of the old one's children.
bool collide(const Unit& next, const Unit& old) {
  const config::Process& spec = next.latest_spec();
  const config::PortRange ports = config::ports_of(spec, next.status().copies);
  return ports.overlaps(config::ports_of(old.spec(), old.status().copies)) ||
         config::common_namespace(spec, old.spec()) != nullptr;
}

}  // namespace

Table::Table(Context& context, Storage storage)
    : context_(context),
      storage_(std::move(storage)),
      order_(context.scheduler),
      sweep_(context.scheduler, [this] { sweep(); }) {}

Table::Changes Table::apply(const std::vector<config::Process>& specs, bool held) {
  Changes changes;
  std::set<std::string_view> wanted;
  for (const config::Process& spec : specs) {
    wanted.insert(spec.name);
    const auto found = entries_.find(spec.name);
    if (found == entries_.end() || found->second.stage != Stage::listed) {
      changes.added.push_back(spec.name);
      add(spec);
      if (!held) held_.push_back(spec.name);
    } else if (found->second.unit->latest_spec() != spec || found->second.unit->has_spared_copies()) {
      changes.changed.push_back(spec.name);
      update(*found->second.unit, spec);
    }
  }
  for (auto& [name, entry] : entries_) {
    if (wanted.contains(name) || entry.stage != Stage::listed) continue;
    changes.removed.push_back(name);
    remove(entry);
  }
  std::set<std::string_view> touched(changes.added.begin(), changes.added.end());
  touched.insert(changes.changed.begin(), changes.changed.end());
  for (auto& [name, awaited] : restarts_) {
    const std::vector<std::string> earlier =
        std::exchange(awaited, entries_.at(name).unit->latest_spec().after);
    std::erase_if(awaited, [&](const auto& one) {
      return !touched.contains(one) && !std::ranges::count(earlier, one);
    });
  }
  close_gates();
  restart_changed();
  // Only now, when every name and mask is known.
  for (const std::string& name : changes.added) entries_.at(name).unit->tell_of_unclean_end();
  open_gates();
  changed.notify();
  return changes;
}

Table::Entry& Table::entry_for(const config::Process& spec) {
  Entry& entry = entries_[spec.name];
  logs::Output& output = storage_.output(spec);
  if (entry.unit) return entry;
  entry.unit = std::make_unique<Unit>(context_, spec, output, storage_.checkpoint(spec.name));
  if (const auto count = first_counts.extract(spec.name)) entry.unit->scale(count.mapped());
  entry.subscription = entry.unit->changed.subscribe([this, &entry] { follow(entry); });
  return entry;
}

void Table::follow(Entry& entry) {
  Unit& unit = *entry.unit;
  const Status& status = unit.status();
  if (entry.announced_child != status.child) announce_children(entry);
  if (entry.stage == Stage::being_removed || !held_.empty() || !restarts_.empty()) sweep_.soon();
  on_change(unit);
  if (!status.run.is_under_way() && entry.ended_run != status.run.number) {
    entry.ended_run = status.run.number;
    on_run_end(unit);
  }
  changed.notify();
}

void Table::announce_children(Entry& entry) const {
  const Unit& unit = *entry.unit;
  for (const ReplicaStatus* copy : unit.copies()) {
    if (!copy->pid || copy->serial <= entry.announced_child) continue;
    log::write(context_.wraps_command ? log::Level::debug : log::Level::info,
               format("started {} (pid {})", unit.name_of_copy(copy->copy), std::to_underlying(*copy->pid)));
  }
  entry.announced_child = unit.status().child;
}

void Table::add(const config::Process& spec) {
  Entry& entry = entry_for(spec);
  Unit& unit = *entry.unit;
  if (entry.stage == Stage::being_removed) unit.set_gate(Gate::closed);
  entry.stage = Stage::listed;
  entry.position = added_++;
  being_removed_.erase(spec.name);
  if (unit.latest_spec() != spec) unit.reconfigure(spec);
  unit.set_gate(Gate::held);
  order_.set(unit);
  if (spec.start == config::Start::now && unit.status().intent.want == Want::nothing)
    unit.order(Want::run, Origin::pillion);
  on_added(unit);
  on_change(unit);
}

void Table::update(Unit& unit, const config::Process& spec) {
  const Status& status = unit.status();
  const bool is_running = status.state == State::running;
  // A job that is under way or has succeeded is not run again for a change, nor is anybody's stop undone.
  const bool is_job_done =
      unit.latest_spec().is_job() && spec.is_job() && (is_running || status.has_succeeded());
  const bool rests = is_job_done || (status.intent.want == Want::stop && status.intent.by != Origin::pillion);
  const bool awaits_schedule = is_running && !unit.latest_spec().is_job() && !spec.schedule.empty();

  const bool differs = !config::same_children(unit.latest_spec(), spec) || unit.has_spared_copies();
  storage_.output(spec);
  unit.reconfigure(spec);
  if (awaits_schedule) unit.order(Want::stop, Origin::pillion);
  if (differs && !rests && is_running && !awaits_schedule && status.run.stage != Run::Stage::waiting)
    restarts_.try_emplace(spec.name);
  order_.set(unit);
  if (!rests && !is_running && spec.start == config::Start::now && !status.awaits_start())
    unit.order(Want::run, Origin::pillion);
  on_change(unit);
}

void Table::remove(Entry& entry) {
  entry.stage = Stage::being_removed;
  being_removed_.insert(entry.unit->spec().name);
  restarts_.erase(entry.unit->spec().name);
  sweep_.soon();
}

/// Removed processes stop in the reverse of their start order.
void Table::close_gates() {
  std::set<std::string> needed;
  for (const std::string& name : being_removed_) {
    const std::vector<std::string>& after = entries_.at(name).unit->latest_spec().after;
    needed.insert(after.begin(), after.end());
  }
  for (const std::string& name : being_removed_) {
    Unit& unit = *entries_.at(name).unit;
    if (unit.gate() == Gate::closed) continue;
    unit.set_gate(needed.contains(name) && unit.status().run.is_under_way() ? Gate::frozen : Gate::closed);
    if (unit.gate() == Gate::closed) unit.order(Want::nothing, Origin::pillion);
  }
}

/// A changed process keeps its old child until what the same reload began before it is ready.
void Table::restart_changed() {
  const auto is_in_the_way = [this](const std::string& name) {
    const Process* earlier = find(name);
    if (restarts_.contains(name) || !obstacle_of(earlier).empty()) return true;
    return entries_.at(name).unit->has_spared_copies();
  };
  for (auto one = restarts_.begin(); one != restarts_.end();) {
    Unit& unit = *entries_.at(one->first).unit;
    const bool waits =
        unit.status().state == State::running && std::ranges::any_of(one->second, is_in_the_way);
    if (!waits) unit.restart_stale();
    one = waits ? std::next(one) : restarts_.erase(one);
  }
}

void Table::add_removed(const config::Process& spec) {
  Unit& unit = *entry_for(spec).unit;
  unit.set_gate(Gate::closed);
  unit.order(Want::nothing, Origin::pillion);
  on_added(unit);
  unit.tell_of_unclean_end();
  finish_removal(spec.name);
}

void Table::sweep() {
  if (is_frozen_) return;
  for (const std::string& name : std::set(being_removed_)) {
    const Unit& unit = *entries_.at(name).unit;
    if (unit.gate() != Gate::closed || unit.status().run.is_under_way() || unit.status().pid) continue;
    being_removed_.erase(name);
    order_.remove(name);
    finish_removal(name);
  }
  close_gates();
  restart_changed();
  open_gates();
  changed.notify();
}

void Table::finish_removal(const std::string& name) {
  Entry& entry = entries_.at(name);
  entry.stage = Stage::removed;
  on_change(*entry.unit);
  on_removed(*entry.unit, [this, name] {
    entries_.at(name).unit->forget();
    entries_.erase(name);
    storage_.forget(name);
  });
}

/// A process that takes another's place, as under a new name, waits until that one's child has stopped.
void Table::open_gates() {
  if (held_.empty()) return;
  std::vector<const Unit*> leaving;
  for (const auto& [name, entry] : entries_) {
    const bool is_outdated = &entry.unit->spec() != &entry.unit->latest_spec();
    if (entry.stage == Stage::being_removed || is_outdated) leaving.push_back(entry.unit.get());
  }
  std::multimap<int, std::string> by_rank;
  for (const std::string& name : held_) {
    if (entries_.contains(name)) by_rank.emplace(entries_.at(name).unit->latest_spec().rank(), name);
  }
  held_.clear();
  for (const auto& [rank, name] : by_rank) {
    const auto found = entries_.find(name);
    if (found == entries_.end() || found->second.unit->gate() != Gate::held) continue;
    Unit& unit = *found->second.unit;
    const bool must_wait = std::ranges::any_of(
        leaving, [&](const Unit* other) { return other != &unit && collide(unit, *other); });
    must_wait ? held_.push_back(name) : unit.set_gate(Gate::open);
  }
}

std::vector<Unit*> Table::units() const {
  std::map<std::size_t, Unit*> by_position;
  for (const auto& [name, entry] : entries_) {
    if (entry.stage != Stage::removed) by_position[entry.position] = entry.unit.get();
  }
  const auto in_order = std::views::values(by_position);
  return {in_order.begin(), in_order.end()};
}

std::vector<Process*> Table::processes() const {
  const std::vector<Unit*> all = units();
  return {all.begin(), all.end()};
}

Unit* Table::find(std::string_view name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() || found->second.stage == Stage::removed ? nullptr
                                                                          : found->second.unit.get();
}

bool Table::is_being_removed(std::string_view name) const { return being_removed_.contains(name); }

void Table::exit_by(std::optional<Instant> deadline) {
  for (Unit* unit : units()) unit->exit_by(deadline);
}

void Table::freeze() {
  is_frozen_ = true;
  for (Unit* unit : units()) {
    if (unit->gate() != Gate::closed) unit->set_gate(Gate::frozen);
  }
  changed.notify();
}

void Table::kill_all(std::string_view reason) {
  for (Unit* unit : units()) {
    unit->kill(reason);
    unit->set_gate(Gate::closed);
  }
}

}  // namespace pillion::supervise
