#include "supervise/unit.hpp"

#include <algorithm>
#include <bit>

#include "base/codec.hpp"
#include "base/log.hpp"
#include "base/shortage.hpp"

namespace pillion::supervise {
namespace {

State state_of(const Status& status) {
  if (status.phase == Phase::idle) return State::idle;
  if (status.phase == Phase::failed) return State::failed;
  return status.run.stopped_by ? State::stopping : State::running;
}

}  // namespace

Unit::Unit(Context& context, config::Process spec, logs::Output& output,
           std::shared_ptr<state::Checkpoint> checkpoint)
    : context_(context),
      spec_(std::make_shared<const config::Process>(std::move(spec))),
      latest_spec_(spec_),
      output_(output),
      checkpoint_(std::move(checkpoint)),
      again_(context.scheduler, [this] { settle(); }) {
  published_.since = status_.since = context.scheduler.now();
  if (!checkpoint_->is_kept()) return;
  on_saved_ = checkpoint_->settled.subscribe([this] { settle(); });
  const std::string text = checkpoint_->recall(section);
  if (const auto saved = text.empty() ? SavedIntent() : json::decode<SavedIntent>(text)) {
    saved_ = *saved;
    recall(*saved);
  } else {
    log::warning("the saved intent of {} cannot be read; it follows its settings", spec_->name);
    forget();
  }
}

void Unit::recall(const SavedIntent& saved) {
  if (saved.failed && status_.run.number == 0) {
    status_.phase = Phase::failed;
    status_.detail = "its last run failed or was cut short, before this Pillion started";
  }
  const bool is_called_for = context_.wraps_command && spec_->is_job() && spec_->start == config::Start::now;
  const bool stands = saved.want == Want::stop || (saved.want == Want::run && !spec_->is_job());
  if (stands && !is_called_for && context_.recalls_orders) {
    status_.intent = intent_after(status_, saved.want, saved.by);
    status_.intent.recalled = true;
    status_.succeeded_earlier = saved.succeeded;
    if (saved.want == Want::stop && spec_->start == config::Start::now) {
      log::info("{} stays idle, because its last command was a stop from {}", spec_->name,
                saved.by == Origin::core ? "Core" : "`pillion stop`");
    }
  }
  settle();
}

Result<> Unit::may_start() const {
  if (gate_ == Gate::frozen || gate_ == Gate::closed) return fail("Pillion is shutting down");
  if (!status_.run.is_under_way() && status_.pid) return fail("it is still stopping");
  return {};
}

void Unit::order(Want want, Origin by) {
  published_.intent = status_.intent = intent_after(status_, want, by);
  has_news_ = true;
  settle();
}

void Unit::restart(std::string_view reason) {
  if (status_.state != State::running || status_.run.stage == Run::Stage::waiting || gate_ != Gate::open)
    return;
  if (status_.run.generation == status_.intent.generation)
    output_.note(logs::Source::out, format("restarting: {}", reason));
  ++status_.intent.generation;
  settle();
}

void Unit::signal(int number) {
  for (auto& [key, replica] : replicas_) replica.signal(number);
}

void Unit::drained() {
  drain_until_ = context_.scheduler.now();
  settle();
}

void Unit::reconfigure(config::Process spec) {
  latest_spec_ = std::make_shared<const config::Process>(std::move(spec));
}

void Unit::set_gate(Gate gate) {
  gate_ = gate;
  settle();
}

void Unit::wait_for(std::string blocker) {
  blocker_ = std::move(blocker);
  settle();
}

void Unit::kill(std::string_view reason) {
  bool was_at_work = spec_->is_per_id() && status_.ready;
  for_each_replica([&](Lifecycle& one, Instant now) { was_at_work = one.kill(now, reason) || was_at_work; });
  if (was_at_work) carry_out({Action::Kind::clear});
  settle();
}

void Unit::save_for_exit() {
  exits_cleanly_ = true;
  save();
}

bool Unit::want(const std::string& key, const Instance& instance) {
  if (!spec_->is_per_id() || !status_.ready) return false;
  Replica& wanted = replica_for(key, instance);
  if (wanted.state().pid || context_.scheduler.now() < wanted.state().due_at) return false;
  wanted.decide([](Lifecycle& lifecycle, Instant now) { lifecycle.want(now, false); });
  settle();
  return true;
}

void Unit::unwant(const std::string& key) {
  if (!replicas_.contains(key)) return;
  replicas_.at(key).decide([](Lifecycle& lifecycle, Instant) { lifecycle.unwant(); });
  settle();
}

void Unit::kill(const std::string& key, std::string_view reason) {
  if (!replicas_.contains(key)) return;
  replicas_.at(key).decide([&](Lifecycle& lifecycle, Instant now) { lifecycle.kill(now, reason); });
  settle();
}

const ReplicaState& Unit::replica(const std::string& key) const {
  static const ReplicaState none;
  const auto found = replicas_.find(key);
  return found == replicas_.end() ? none : found->second.state();
}

Replica& Unit::replica_for(const std::string& key, const Instance& instance) {
  states_.reserve(std::bit_ceil(states_.size() + 1));
  const auto [entry, is_new] =
      replicas_.try_emplace(key, context_, output_, spec_->name, key, instance, [this] { settle(); });
  if (is_new) states_.push_back(&entry->second.state());
  return entry->second;
}

void Unit::prune_replicas() {
  constexpr std::ptrdiff_t failures_remembered = 1024;
  const auto is_spare = [](const ReplicaState* one) { return !one->wanted && !one->pid; };
  const auto spare = std::ranges::stable_partition(states_, std::not_fn(is_spare));
  std::ranges::sort(spare, std::greater(),
                    [](const ReplicaState* one) { return std::pair(one->quick_failures > 0, one->due_at); });
  const auto failures = std::ranges::count_if(spare, [](const auto* one) { return one->quick_failures > 0; });
  const auto first_dropped = spare.begin() + std::min(failures, failures_remembered);
  for (auto one = first_dropped; one != states_.end(); ++one) replicas_.erase(replicas_.find((*one)->key));
  states_.erase(first_dropped, states_.end());
}

Situation Unit::situation() {
  const bool has_requests = !spec_->namespaces.empty() && status_.ready;
  return {.spec = *latest_spec_,
          .intent = status_.intent,
          .run = status_.run,
          .replicas = states_,
          .gate = gate_,
          .is_per_id = spec_->is_per_id(),
          .is_blocked = !blocker_.empty(),
          .is_saving = checkpoint_->is_saving(),
          .drains = has_requests && context_.drain_timeout > 0s,
          .drain_until = drain_until_,
          .now = context_.scheduler.now()};
}

/// Observers and actions may ask for this again from inside it. They get another round.
void Unit::settle() {
  must_settle_again_ = true;
  if (is_settling_) return;
  is_settling_ = true;
  while (must_settle_again_) {
    must_settle_again_ = false;
    bool is_complete = false;
    contain([&] {
      must_settle_again_ = take_step() || must_settle_again_;
      is_complete = true;
    });
    if (!is_complete) contain([this] { again_.after(100ms); });
  }
  is_settling_ = false;
}

bool Unit::take_step() {
  update_status();
  // The intent of a job must be on its way to the disk before `reconcile` asks whether it has arrived.
  if (status_.awaits_start()) save();
  const Plan plan = reconcile(situation());
  for (const Action& action : plan.actions) carry_out(action);
  again_.at(plan.again_at);
  // Observers see no half-made step, such as a run whose spawn is yet to be tried, but see each run's end.
  const bool has_ended = !plan.actions.empty() && plan.actions.back().kind == Action::Kind::end_run;
  if (plan.actions.empty() || has_ended) publish();
  return !plan.actions.empty();
}

void Unit::update_status() {
  const Run& run = status_.run;
  const bool has_child = std::ranges::any_of(states_, [](const auto* one) { return one->pid.has_value(); });
  // The replicas of a run that is being served must stay of one kind.
  const bool is_served = run.stage == Run::Stage::serving || run.stage == Run::Stage::draining;
  const bool is_same_kind = spec_->is_per_id() == latest_spec_->is_per_id();
  if (spec_ != latest_spec_ && !has_child && (is_same_kind || !is_served)) {
    spec_ = latest_spec_;
    has_news_ = true;
  }

  if (run.stage == Run::Stage::waiting) status_.detail = blocker_;
  if (!has_child) status_.pid.reset();
  if (const ReplicaState& main = replica(""); main.wanted) {
    static_cast<ReplicaStatus&>(status_) = main;
    if (main.phase == Phase::backoff && !run.spawned) status_.phase = Phase::failed;
    if (gate_ != Gate::open) status_.retry_at.reset();
  }
  status_.state = state_of(status_);
  status_.ending = is_ending(situation());
}

void Unit::publish() {
  update_status();
  save();
  if (spec_->is_per_id()) replicas_changed.notify();
  if (published_ == status_ && !has_news_) return;
  published_ = status_;
  has_news_ = false;
  changed.notify();
}

void Unit::save() {
  const SavedIntent saved = intent_to_save(*spec_, status_, exits_cleanly_);
  if (saved == saved_ || !checkpoint_->is_kept()) return;
  checkpoint_->save(section, saved == SavedIntent() ? "" : json::encode(saved));
  saved_ = saved;
}

}  // namespace pillion::supervise
