#include "supervise/unit.hpp"

#include <algorithm>
#include <bit>

#include "base/codec.hpp"
#include "base/log.hpp"
#include "base/shortage.hpp"
#include "config/replicas.hpp"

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
  keep_last_lines();
  if (!checkpoint_->is_kept()) return;
  on_saved_ = checkpoint_->settled.subscribe([this] { settle(); });
  const std::string text = checkpoint_->recall(SavedIntent::section);
  if (const auto saved = text.empty() ? SavedIntent() : json::decode<SavedIntent>(text)) {
    saved_ = *saved;
    was_cut_short_ = saved->under_way;
    lines().skip_to(saved->lines_end);
    recall(*saved);
  } else {
    checkpoint_->set_aside(SavedIntent::section, spec_->name);
    forget();
  }
}

void Unit::recall(const SavedIntent& saved) {
  if (saved.failed && status_.run.number == 0) {
    status_.phase = Phase::failed;
    status_.detail = failed_earlier;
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

void Unit::tell_of_unclean_end() {
  if (!std::exchange(was_cut_short_, false)) return;
  warn(unclean_end_note);
  has_news_ = true;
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

void Unit::signal(int number, unsigned copy) {
  for (auto& [key, replica] : replicas_) {
    if (copy == 0 || replica.state().copy == copy) replica.signal(number);
  }
}

void Unit::drained(Proxy proxy, std::uint64_t serial) {
  if (proxy == Proxy::pinboard && (serial == 0 || spec_->is_per_id()))
    drain_until_ = context_.scheduler.now();
  for (auto& [key, replica] : replicas_) {
    if (replica.state().phase != Phase::draining || (serial != 0 && replica.state().serial != serial))
      continue;
    replica.decide([proxy](Lifecycle& lifecycle, Instant now) { lifecycle.drained(now, proxy); });
    has_news_ = true;
  }
  settle();
}

void Unit::reconfigure(config::Process spec) {
  if (spec.replicas != latest_spec_->replicas || spec.is_per_id()) scaled_to_.reset();
  latest_spec_ = std::make_shared<const config::Process>(std::move(spec));
  keep_last_lines();
  for_each_replica([this](Lifecycle& lifecycle, Instant) {
    const ReplicaState& state = lifecycle.state();
    lifecycle.set_stale(!state.spec || state.unspawnable ||
                        !config::same_children(*state.spec, *latest_spec_));
  });
}

void Unit::exit_by(std::optional<Instant> deadline) {
  if (spec_->namespaces.empty()) return;
  status_.exit_by = deadline;
  settle();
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
  bool was_at_work = serves_ids();
  for_each_replica([&](Lifecycle& one, Instant now) { was_at_work = one.kill(now, reason) || was_at_work; });
  if (was_at_work) carry_out({Action::Kind::clear});
  settle();
}

void Unit::save_for_exit() {
  exits_cleanly_ = true;
  save();
}

void Unit::kill(const std::string& key, std::string_view reason) {
  if (!replicas_.contains(key)) return;
  replicas_.at(key).decide([&](Lifecycle& lifecycle, Instant now) { lifecycle.kill(now, reason); });
  has_news_ = has_news_ || !spec_->is_per_id();
  settle();
}

const ReplicaState& Unit::replica(const std::string& key) const {
  static const ReplicaState none;
  const auto found = replicas_.find(key);
  return found == replicas_.end() ? none : found->second.state();
}

Replica& Unit::replica_for(const std::string& key, const Instance& instance) {
  states_.reserve(std::bit_ceil(states_.size() + 1));
  const auto [entry, is_new] = replicas_.try_emplace(key, context_, output_, spec_->name, key, instance,
                                                     [this, key] { on_replica_changed(replica(key)); });
  if (is_new) states_.push_back(&entry->second.state());
  return entry->second;
}

void Unit::on_replica_changed(const ReplicaState& replica) {
  if (replica.ready) failed_starts_ = {};
  if (spec_->is_per_id() || states_.size() == 1) return settle();
  has_news_ = true;
  // Each round looks at every copy, so with many, the changes of one turn share a round.
  constexpr std::size_t many = 16;
  states_.size() < many ? settle() : again_.soon();
}

Situation Unit::situation() {
  const bool has_requests = !spec_->namespaces.empty() && (status_.ready || serves_ids());
  return {.spec = *latest_spec_,
          .intent = status_.intent,
          .run = status_.run,
          .replicas = states_,
          .gate = gate_,
          .is_per_id = spec_->is_per_id(),
          .copies = status_.copies,
          .restarts_whole =
              spec_->is_per_id() ||
              (spec_ != latest_spec_ && !config::may_run_together(*spec_, *latest_spec_, status_.copies)),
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
  Plan plan = reconcile(situation());
  for (const Action& action : plan.actions) carry_out(action);
  if (serves_ids() && !status_.ready) plan.again_by(failed_starts_.unready_until);
  again_.at(plan.again_at);
  // Observers see no half-made step, such as a run whose spawn is yet to be tried, but see each run's end.
  const bool has_ended = !plan.actions.empty() && plan.actions.back().kind == Action::Kind::end_run;
  if (plan.actions.empty() || has_ended) publish();
  return !plan.actions.empty();
}

void Unit::update_status() {
  const Run& run = status_.run;
  const bool has_stale_child = spec_ != latest_spec_ && std::ranges::any_of(states_, [](const auto* one) {
                                 return one->pid && one->is_stale;
                               });
  // The replicas of a run that is being served must stay of one kind.
  const bool is_served = run.stage == Run::Stage::serving || run.stage == Run::Stage::draining;
  const bool is_same_kind = spec_->is_per_id() == latest_spec_->is_per_id();
  if (spec_ != latest_spec_ && !has_stale_child && (is_same_kind || !is_served)) {
    spec_ = latest_spec_;
    has_news_ = true;
  }
  update_count();
  if (run.stage == Run::Stage::waiting) status_.detail = blocker_;
  if (std::ranges::none_of(states_, [](const auto* one) { return one->pid.has_value(); }))
    status_.pid.reset();
  if (serves_ids()) {
    status_.ready = context_.scheduler.now() >= failed_starts_.unready_until;
    status_.detail = status_.ready ? "one child for each id" : "its children keep failing to listen on $PORT";
  }
  status_.all_ready = status_.ready && status_.phase == Phase::alive;
  status_.child_is_coming = run.stage == Run::Stage::clearing && !run.stopped_by;
  if (!spec_->is_per_id() && (is_served || run.stage == Run::Stage::clearing)) show_copies();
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
  if (!checkpoint_->is_kept()) return;
  const SavedIntent saved = with_lines(intent_to_save(*spec_, status_, exits_cleanly_), saved_,
                                       is_at_risk(*spec_, status_) || was_cut_short_, lines().end());
  if (saved == saved_) return;
  checkpoint_->save(SavedIntent::section, saved == SavedIntent() ? "" : json::encode(saved));
  saved_ = saved;
}

}  // namespace pillion::supervise
