#include "guards/guards.hpp"
#include "base/log.hpp"

#include <algorithm>

namespace pillion::guards {

Guards::Guards(supervise::Context& context, const supervise::Table& table, Options options)
    : context_(context),
      table_(table),
      options_(std::move(options)),
      tidy_(context.scheduler, [this] { tidy_hooks(); }) {
  context.on_failure = std::bind_front(&Guards::report, this);
}

void Guards::follow(supervise::Unit& unit) {
  const config::Process& spec = unit.latest_spec();
  const bool is_listed = table_.find(spec.name) != nullptr;
  follow_schedule(unit, is_listed && !spec.schedule.empty());

  if (is_listed && spec.max_memory) {
    memory_guards_.try_emplace(&unit, context_.scheduler, options_.sampler, options_.measure, unit)
        .first->second.follow();
  } else {
    memory_guards_.erase(&unit);
  }

  if (const auto hook = hooks_.find(spec.name); hook != hooks_.end()) {
    hook->second.follow(unit.status());
    if (!is_listed) tidy_.soon();
  }
}

void Guards::follow_schedule(supervise::Unit& unit, bool is_wanted) {
  if (is_wanted) {
    if (!timetables_.contains(&unit)) options_.on_schedule();
    timetables_
        .try_emplace(&unit, context_.scheduler, unit, options_.checkpoint(unit),
                     [this, &unit] { return must_yield(unit); })
        .first->second.follow();
  } else if (timetables_.erase(&unit) > 0) {
    options_.checkpoint(unit).save(Timetable::section, "", state::Checkpoint::When::soon);
    unit.show_schedule(std::nullopt);
  }
}

/// Of two jobs that are due together, the one that comes `after` must see the other's new run, not its last.
bool Guards::must_yield(const supervise::Unit& unit) const {
  return std::ranges::any_of(unit.latest_spec().after, [this](const std::string& name) {
    const auto earlier = timetables_.find(table_.find(name));
    return earlier != timetables_.end() && earlier->second.is_about_to_order();
  });
}

void Guards::clock_stepped() {
  for (auto& [unit, timetable] : timetables_) timetable.look();
}

void Guards::report(const std::string& name, const supervise::Failure& failure) {
  const supervise::Unit* unit = table_.find(name);
  // What ends in a shutdown, as by the Ctrl-C that began it, was meant to end.
  if (!unit || !unit->latest_spec().on_failure || table_.is_frozen()) return;
  hooks_.try_emplace(name, context_, options_.folder, [this] { tidy_.soon(); })
      .first->second.report(*unit, failure);
}

void Guards::await_hooks(std::function<void()> done) {
  hooks_done_ = std::move(done);
  tidy_hooks();
}

void Guards::say_unfinished() const {
  for (const auto& [name, hook] : hooks_) {
    if (hook.is_busy()) log::warning("{}: its on_failure was cut short by the shutdown", name);
  }
}

void Guards::tidy_hooks() {
  const auto is_busy = [](const auto& hook) { return hook.second.is_busy(); };
  std::erase_if(hooks_, [&](const auto& hook) { return !is_busy(hook) && !table_.find(hook.first); });
  if (hooks_done_ && std::ranges::none_of(hooks_, is_busy)) std::exchange(hooks_done_, nullptr)();
}

}  // namespace pillion::guards
