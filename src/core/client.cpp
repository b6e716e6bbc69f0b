#include "core/client.hpp"

#include <utility>

namespace pillion::core {

Client::Client(Scheduler& scheduler, Options options)
    : scheduler_(scheduler),
      options_(std::move(options)),
      context_{.config = options_.config,
               .outboxes = {scheduler, options_.config.capture_console},
               .news = [this] { hurry(); },
               .more_lines = [this] { plan(); },
               .wants_run_id =
                   [this](const std::shared_ptr<Agent>& agent) {
                     if (opener_) opener_->open(agent);
                   }},
      roster_(context_.outboxes),
      beats_(scheduler, options_.config, options_.connect(),
             Secret(options_.config.token, options_.learn_secret), roster_,
             [this](Beats::Settled settled) { beat_settled(settled); }),
      beat_due_(scheduler, [this] { beat(); }),
      review_due_(scheduler, [this] { review(); }) {
  if (options_.config.operator_user.empty()) return;
  opener_.emplace(scheduler, options_.config, options_.connect(),
                  Secret(options_.config.operator_password, options_.learn_secret),
                  [this](const Listing& listing) { return roster_.is_all_in(listing); });
}

void Client::probe(std::function<void(const Result<>&)> done) {
  prober_ = options_.connect();
  prober_->send(health_request(options_.config), [this, done = std::move(done)](const auto& outcome) {
    const auto finish = done;
    prober_.reset();
    finish(read_health(outcome));
  });
}

void Client::add(supervise::Process& process) {
  removals_.erase(process.spec().name);
  if (!roster_.find(process.spec().name)) roster_.add(Agent::make(context_, process));
  agent_of(process.spec().name)->set_removed(false);
  hurry();
}

void Client::remove(const supervise::Process& process, std::function<void()> done) {
  removals_[process.spec().name] = std::move(done);
  agent_of(process.spec().name)->set_removed(true);
  reconsider();
}

void Client::begin() {
  is_beating_ = true;
  plan();
}

void Client::stop_beating() {
  is_beating_ = false;
  linger_.reset();
  plan();
}

void Client::linger(bool to_the_end, std::function<void()> done) {
  linger_ = {std::move(done), to_the_end};
  if (!give_up_at_) give_up_at_ = scheduler_.now() + request_timeout();
  review_due_.soon();
}

void Client::last_beat(Duration budget, std::function<void()> done) {
  stop_beating();
  opener_.reset();
  beats_.send_last(
      give_up_at_ ? std::min(budget, *give_up_at_ - scheduler_.now()) : budget,
      [this] { return roster_.keep_only_last_lines(is_last_chance) && !roster_.has_unsaved_ack(); },
      [this, done = std::move(done)] {
        roster_.tell_of_unsent_lines();
        done();
      });
}

ProcessHealth Client::health_of(const supervise::Process& process) const {
  const Agent* agent = roster_.find(process.spec().name);
  return agent ? agent->health() : ProcessHealth{};
}

void Client::hurry() {
  has_news_ = true;
  reconsider();
}

void Client::reconsider() {
  if (linger_ || !removals_.empty()) review_due_.soon();
  plan();
}

/// Called for every read of a child's output, so its cost does not depend on the number of processes.
void Client::plan() {
  if (!is_beating_ || survey_ == Survey::holds_up_beats || beats_.in_flight() || roster_.empty())
    return beat_due_.cancel();
  const BatchSize staged = context_.outboxes.staged;
  const bool is_flushing = (linger_ || !removals_.empty()) && staged.entries > 0;
  const bool is_urgent = has_news_ || is_flushing || roster_.has_full_batch(staged);
  beat_due_.at(linger_ && is_urgent ? beats_.pace().soonest() : beats_.pace().next(is_urgent));
}

void Client::beat() {
  if (opener_ && survey_ != Survey::under_way && roster_.needs_survey()) {
    // Only the first is waited for. After that, a beat leaves out the processes that need one.
    const bool holds_up = survey_ == Survey::none_yet;
    survey_ = holds_up ? Survey::holds_up_beats : Survey::under_way;
    opener_->survey([this, holds_up](const auto& listing) {
      survey_ = Survey::over;
      roster_.surveyed(listing);
      holds_up ? hurry() : reconsider();
    });
    if (holds_up) return;
  }
  has_news_ = false;
  beats_.send(linger_ ? give_up_at_ : std::nullopt);
}

void Client::beat_settled(Beats::Settled settled) {
  roster_.tell_of_local_lines(options_.on_terminal);
  has_news_ = has_news_ || settled.has_left_out;
  if (linger_) {
    // One failure may be chance, so it is followed at once by a second try.
    linger_->failures = settled.is_outage ? linger_->failures + 1 : 0;
    has_news_ = has_news_ || settled.is_outage;
    if (linger_->failures == 2) give_up_at_ = scheduler_.now();
  }
  if (give_up_at_) time_lost_ += settled.time_lost;
  if (give_up_at_ && settled.is_progress)
    give_up_at_ = beats_.pace().soonest() + request_timeout() - time_lost_;
  reconsider();
}

/// Lets go of whoever need not wait any longer.
void Client::review() {
  std::vector<std::function<void()>> finished;
  std::erase_if(removals_, [&](const auto& removal) {
    Agent& agent = *roster_.find(removal.first);
    if (beats_.in_flight() || agent.owes_anything()) return false;
    agent.forget();
    roster_.remove(removal.first);
    finished.push_back(removal.second);
    return true;
  });

  if (linger_ && !beats_.in_flight() && !roster_.has_more_to_send(false))
    roster_.give_up_set_aside(is_last_chance);
  if (linger_ && scheduler_.now() < give_up_at_ && roster_.has_more_to_send(!linger_->to_the_end)) {
    has_news_ = has_news_ || !is_beating_;
    is_beating_ = true;
    review_due_.at(give_up_at_);
  } else if (linger_) {
    finished.push_back(std::move(linger_->done));
    stop_beating();
  }
  plan();
  for (const auto& done : finished) done();
}

}  // namespace pillion::core
