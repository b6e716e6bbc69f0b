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
      beats_(scheduler, options_.config, options_.connect(),
             Secret(options_.config.token, options_.learn_secret), roster_,
             [this] {
               roster_.tell_of_local_lines(options_.on_terminal);
               reconsider();
             }),
      beat_due_(scheduler, [this] { beat(); }),
      review_due_(scheduler, [this] { review(); }) {
  if (options_.config.operator_user.empty()) return;
  opener_.emplace(scheduler, options_.config, options_.connect(),
                  Secret(options_.config.operator_password, options_.learn_secret));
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
  hurry();
}

void Client::remove(const supervise::Process& process, std::function<void()> done) {
  removals_[process.spec().name] = std::move(done);
  reconsider();
}

void Client::begin() {
  is_beating_ = true;
  plan();
}

void Client::linger(std::function<void()> done) {
  lingered_ = std::move(done);
  linger_until_ = scheduler_.now() + longest_linger;
  reconsider();
}

void Client::stop_beating() {
  is_beating_ = false;
  lingered_ = {};
  opener_.reset();
  plan();
}

void Client::last_beat(Duration budget, std::function<void()> done) {
  stop_beating();
  beats_.send_last(budget, [this, done = std::move(done)] {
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
  if (lingered_ || !removals_.empty()) review_due_.soon();
  plan();
}

/// Called for every read of a child's output, so its cost does not depend on the number of processes.
void Client::plan() {
  if (!is_beating_ || is_surveying_ || beats_.in_flight() || roster_.empty()) return beat_due_.cancel();
  const BatchSize staged = context_.outboxes.staged;
  const bool is_flushing = (lingered_ || !removals_.empty()) && staged.entries > 0;
  beat_due_.at(beats_.next(has_news_ || is_flushing || roster_.has_full_batch(staged)));
}

void Client::beat() {
  if (!opener_ || !roster_.needs_survey()) return send_beat();
  is_surveying_ = true;
  opener_->survey([this](const auto& listing) {
    roster_.surveyed(listing);
    is_surveying_ = false;
    if (!roster_.empty()) send_beat();
  });
}

void Client::send_beat() {
  has_news_ = false;
  beats_.send();
}

/// Lets go of whoever need not wait any longer.
void Client::review() {
  std::vector<std::function<void()>> finished;
  std::erase_if(removals_, [&](const auto& removal) {
    Agent& agent = *roster_.find(removal.first);
    if (beats_.in_flight() || agent.owes_lines() || agent.owes_state()) return false;
    agent.forget();
    roster_.remove(removal.first);
    finished.push_back(removal.second);
    return true;
  });

  if (lingered_ && beats_.answering() && scheduler_.now() < linger_until_ && roster_.owes_lines()) {
    review_due_.at(linger_until_);
  } else if (lingered_) {
    finished.push_back(std::exchange(lingered_, {}));
  }
  plan();
  for (const auto& done : finished) done();
}

}  // namespace pillion::core
