#include "supervise/table.hpp"

#include <algorithm>
#include <ranges>

#include "base/log.hpp"

namespace pillion::supervise {
namespace {

/// Whether one of the two would take the other's requests.
bool collide(const config::Process& left, const config::Process& right) {
  return (left.port && left.port == right.port) || (!left.namespaces.empty() && !right.namespaces.empty());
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
    } else if (found->second.unit->latest_spec() != spec) {
      changes.changed.push_back(spec.name);
      update(*found->second.unit, spec);
    }
  }
  for (auto& [name, entry] : entries_) {
    if (wanted.contains(name) || entry.stage != Stage::listed) continue;
    changes.removed.push_back(name);
    remove(entry);
  }
  open_gates();  // Only now, when every name and mask is known.
  changed.notify();
  return changes;
}

Table::Entry& Table::entry_for(const config::Process& spec) {
  Entry& entry = entries_[spec.name];
  logs::Output& output = storage_.output(spec);
  if (entry.unit) return entry;
  entry.unit = std::make_unique<Unit>(context_, spec, output, storage_.checkpoint(spec.name));
  entry.subscription = entry.unit->changed.subscribe([this, &entry] { follow(entry); });
  return entry;
}

void Table::follow(Entry& entry) {
  Unit& unit = *entry.unit;
  const Status& status = unit.status();
  if (status.pid && entry.announced_child != status.child) {
    entry.announced_child = status.child;
    log::write(context_.wraps_command ? log::Level::debug : log::Level::info,
               format("started {} (pid {})", unit.spec().name, std::to_underlying(*status.pid)));
  }
  if (entry.stage == Stage::being_removed) sweep_.soon();
  on_change(unit);
  if (!status.run.is_under_way() && entry.ended_run != status.run.number) {
    entry.ended_run = status.run.number;
    on_run_end(unit);
  }
  changed.notify();
}

void Table::add(const config::Process& spec) {
  Entry& entry = entry_for(spec);
  Unit& unit = *entry.unit;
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
  const bool has_succeeded = status.state == State::idle && status.run.number > 0 && !status.run.stopped_by;
  const bool is_job_done = unit.latest_spec().is_job() && spec.is_job() && (is_running || has_succeeded);
  const bool rests = is_job_done || status.intent.want == Want::stop;

  storage_.output(spec);
  unit.reconfigure(spec);
  if (!rests && is_running) unit.restart("its configuration changed");
  order_.set(unit);
  if (!rests && !is_running && spec.start == config::Start::now && !status.awaits_start())
    unit.order(Want::run, Origin::pillion);
}

void Table::remove(Entry& entry) {
  entry.stage = Stage::being_removed;
  being_removed_.insert(entry.unit->spec().name);
  entry.unit->set_gate(Gate::closed);
  entry.unit->order(Want::nothing, Origin::pillion);
  sweep_.soon();
}

void Table::add_removed(const config::Process& spec) {
  Unit& unit = *entry_for(spec).unit;
  unit.set_gate(Gate::closed);
  unit.order(Want::nothing, Origin::pillion);
  on_added(unit);
  finish_removal(spec.name);
}

void Table::sweep() {
  if (is_frozen_) return;
  for (const std::string& name : std::set(being_removed_)) {
    const Status& status = entries_.at(name).unit->status();
    if (status.run.is_under_way() || status.pid) continue;
    being_removed_.erase(name);
    order_.remove(name);
    finish_removal(name);
  }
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

/// A process that takes the place of a removed one, as under a new name, waits until that one has stopped.
void Table::open_gates() {
  for (const std::string& name : std::exchange(held_, {})) {
    const auto found = entries_.find(name);
    if (found == entries_.end() || found->second.unit->gate() != Gate::held) continue;
    Unit& unit = *found->second.unit;
    const bool must_wait = std::ranges::any_of(being_removed_, [&](const std::string& other) {
      return collide(unit.latest_spec(), entries_.at(other).unit->spec());
    });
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

Process* Table::find(std::string_view name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() || found->second.stage == Stage::removed ? nullptr
                                                                          : found->second.unit.get();
}

bool Table::is_being_removed(std::string_view name) const { return being_removed_.contains(name); }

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
