#include "core/run_opener.hpp"

#include <utility>

#include "base/backoff.hpp"
#include "base/log.hpp"

namespace pillion::core {

RunOpener::RunOpener(Scheduler& scheduler, const config::Core& config,
                     std::unique_ptr<http::Transport> transport, Secret password,
                     std::function<bool(const Listing&)> is_complete)
    : scheduler_(scheduler),
      config_(config),
      transport_(std::move(transport)),
      password_(std::move(password)),
      is_complete_(std::move(is_complete)),
      step_(scheduler, [this] { step(); }) {}

void RunOpener::open(const std::shared_ptr<Agent>& agent) {
  queue_.push_back({agent, listings_});
  step_.soon();
}

void RunOpener::survey(Surveyed done) {
  surveyed_ = std::move(done);
  step_.soon();
}

void RunOpener::step() {
  if (busy_) return;
  std::shared_ptr<Agent> next;
  while (!queue_.empty() && !((next = queue_.front().agent.lock()) && next->may_ask())) queue_.pop_front();
  if (queue_.empty() && !surveyed_) return;

  if (!session_) return log_in();
  // An old listing will not do: after a reset of Core, its ids could be those of another worker's jobs.
  if (surveyed_ || queue_.front().listings_before == listings_) {
    ++listings_;
    listing_.clear();
    return list(1, 0);
  }
  queue_.pop_front();
  start(next);
}

void RunOpener::log_in() {
  const std::string& password = password_.current();
  if (password == barred_password_ && scheduler_.now() < barred_until_)
    return fail_all(RequestOutcome::barred, {});

  send(login_request(config_, password), [this, password](const http::Outcome& outcome) {
    auto session = read_login(outcome);
    if (session) {
      session_ = std::move(*session);
      refusals_ = 0;
    } else if (outcome && outcome->status / 100 == 4) {
      if (refusals_ == 0) {
        log::warning("cannot log in to Core as {}: {}", config_.operator_user, session.error().message);
      }
      barred_password_ = password;
      barred_until_ = scheduler_.now() + backoff_delay(1min, 1h, refusals_++, scheduler_.chance());
      fail_all(RequestOutcome::barred, session.error());
    } else {
      fail_all(RequestOutcome::not_yet, session.error());
    }
  });
}

void RunOpener::list(unsigned page, std::int64_t previous_first_id) {
  constexpr unsigned most_pages = 10'000;
  send(listing_request(config_, *session_, page), [=, this](const http::Outcome& outcome) {
    auto read = read_page(outcome, config_.worker_name);
    if (!read) return fail_all(RequestOutcome::not_yet, read.error());
    listing_.merge(read->processes);
    // Asked for a page past the last, a server may give the last again.
    const bool has_more = read->is_full && read->first_id != previous_first_id && page < most_pages;
    if (has_more && !is_complete_(listing_)) return list(page + 1, read->first_id);
    // Rows move between pages, so only a beat can then tell that Core does not know a process.
    if (surveyed_ && page > 1 && !is_complete_(listing_))
      std::exchange(surveyed_, {})(std::unexpected(RequestOutcome::not_yet));
    if (surveyed_) std::exchange(surveyed_, {})(listing_);
  });
}

void RunOpener::start(const std::shared_ptr<Agent>& agent) {
  const auto listed = listing_.find(agent->name());
  if (listed == listing_.end() || listed->second.has_command) {
    agent->asked(RequestOutcome::not_yet);
    return step_.soon();
  }
  agent->ask();
  send(start_request(config_, *session_, listed->second),
       [this, weak = std::weak_ptr(agent)](const http::Outcome& outcome) {
         if (const auto asker = weak.lock()) asker->asked(RequestOutcome::perhaps);
         if (const auto body = body_of(outcome); !body)
           return fail_all(RequestOutcome::not_yet, body.error());
         failures_ = 0;
       });
}

void RunOpener::send(http::Request request, std::function<void(const http::Outcome&)> done) {
  busy_ = true;
  transport_->send(std::move(request), [this, done = std::move(done)](const http::Outcome& outcome) {
    busy_ = false;
    if (outcome && outcome->status == 401) session_.reset();
    step_.soon();
    done(outcome);
  });
}

/// Each agent tries again after a beat, so a Core in trouble gets one call a beat, not one a process.
void RunOpener::fail_all(RequestOutcome outcome, const Error& error) {
  // A survey fails along with the beats, which say why; and a session that has expired fails once.
  if (outcome == RequestOutcome::not_yet && !surveyed_ && ++failures_ == 2) {
    log::warning("cannot open a run in Core as {}: {}", config_.operator_user, error.message);
  }
  for (const Waiting& waiting : std::exchange(queue_, {})) {
    if (const auto agent = waiting.agent.lock(); agent && agent->may_ask()) agent->asked(outcome);
  }
  if (surveyed_) std::exchange(surveyed_, {})(std::unexpected(outcome));
}

}  // namespace pillion::core
