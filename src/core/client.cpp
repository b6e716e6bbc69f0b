#include "core/client.hpp"

#include <list>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "core/beats.hpp"
#include "core/opener.hpp"
#include "core/roster.hpp"

namespace pillion::core {
namespace {

/// The longest that a finished process keeps anybody waiting while its lines are delivered.
constexpr Duration longest_farewell = 10s;

/// Decides when a beat goes, and when those who wait for the beats may go on.
class Worker final : public Client {
 public:
  Worker(Scheduler& scheduler, Options options)
      : scheduler_(scheduler),
        options_(std::move(options)),
        context_{.config = options_.config,
                 .outboxes = {scheduler, options_.config.capture_console},
                 .news = [this] { hurry(); },
                 .more_lines = [this] { plan(); },
                 .wants_name = [this](const std::shared_ptr<Agent>& agent) { open_run(agent); }},
        beats_(scheduler, options_.config, options_.connect(),
               Secret(options_.config.token, options_.learn_secret), roster_, [this] { beat_settled(); }),
        beat_due_(scheduler, [this] { beat(); }),
        review_due_(scheduler, [this] { review(); }) {
    if (options_.config.operator_user.empty()) return;
    opener_.emplace(scheduler, options_.config, options_.connect(),
                    Secret(options_.config.operator_password, options_.learn_secret));
  }

  void probe(std::function<void(const Result<>&)> done) override {
    prober_ = options_.connect();
    prober_->send(health_request(options_.config), [this, done = std::move(done)](const auto& outcome) {
      const auto finish = done;
      prober_.reset();
      finish(read_health(outcome));
    });
  }

  bool add(supervise::Process& process, MemoKeeper* keeper, Role role) override {
    Agent& agent = roster_.add(std::make_shared<Agent>(context_, process, keeper));
    if (refuses_starts_) agent.refuse_starts();
    const bool start = agent.join(role == Role::cron_job);
    hurry();
    return start;
  }

  void remove(supervise::Process& process, std::function<void()> done) override {
    if (Agent* agent = roster_.find(process.spec().name)) agent->refuse_starts();
    leavers_.push_back({process.spec().name, std::move(done)});
    reconsider();
  }

  void begin() override {
    beating_ = true;
    plan();
  }

  void refuse_starts() override {
    refuses_starts_ = true;
    roster_.refuse_starts();
  }

  void linger(std::function<void()> done) override {
    lingered_ = std::move(done);
    linger_until_ = scheduler_.now() + longest_farewell;
    reconsider();
  }

  void end_loop() override {
    beating_ = false;
    lingered_ = {};
    opener_.reset();
    plan();
  }

  void last_beat(Duration budget, std::function<void()> done) override {
    refuse_starts();
    end_loop();
    beats_.send_last(budget, [this, done = std::move(done)] {
      roster_.tell_of_unsent_lines();
      done();
    });
  }

  bool stopped_from_core(const supervise::Process& process) const override {
    const Agent* agent = roster_.find(process.spec().name);
    return agent != nullptr && agent->stopped_from_core();
  }

  const Health& health() const override { return beats_.health(); }

  ProcessHealth health_of(const supervise::Process& process) const override {
    const Agent* agent = roster_.find(process.spec().name);
    return agent ? agent->health() : ProcessHealth{};
  }

 private:
  struct Leaver {
    std::string name;
    std::function<void()> done;
    std::optional<Instant> deadline{};  ///< Set once it is over.
  };

  void hurry() {
    has_news_ = true;
    reconsider();
  }

  void reconsider() {
    if (lingered_ || !leavers_.empty()) review_due_.soon();
    plan();
  }

  /// Called for every read of a child's output, so its cost does not depend on the number of processes.
  void plan() {
    if (!beating_ || surveying_ || beats_.in_flight() || roster_.empty()) return beat_due_.cancel();

    const Load staged = context_.outboxes.staged;
    const bool flushing = (lingered_ || leaver_owes_lines_) && staged.entries > 0;
    beat_due_.at(beats_.next(has_news_ || flushing || roster_.has_full_batch(staged)));
  }

  void beat() {
    if (!opener_ || !roster_.needs_survey()) return send_beat();
    surveying_ = true;
    opener_->survey([this](const auto& listing) {
      roster_.surveyed(listing);
      surveying_ = false;
      if (!roster_.empty()) send_beat();
    });
  }

  void send_beat() {
    has_news_ = false;
    beats_.send();
  }

  void beat_settled() {
    roster_.tell_of_local_lines(options_.on_terminal);
    reconsider();
  }

  void open_run(const std::shared_ptr<Agent>& agent) {
    if (opener_) opener_->open(agent);
  }

  /// Lets go of whoever need not wait any longer.
  void review() {
    std::vector<std::function<void()>> finished;
    std::optional<Instant> next;
    leaver_owes_lines_ = false;
    leavers_.remove_if([&](Leaver& leaver) {
      if (must_stay(leaver)) {
        if (leaver.deadline) next = std::min(next.value_or(*leaver.deadline), *leaver.deadline);
        return false;
      }
      roster_.remove(leaver.name);
      finished.push_back(std::move(leaver.done));
      return true;
    });
    if (lingered_ && worth_waiting(linger_until_) && roster_.owes_lines()) {
      next = std::min(next.value_or(linger_until_), linger_until_);
    } else if (lingered_) {
      finished.push_back(std::exchange(lingered_, {}));
    }
    plan();
    review_due_.at(next);
    for (const auto& done : finished) done();
  }

  bool must_stay(Leaver& leaver) {
    Agent* agent = roster_.find(leaver.name);
    if (!agent || !agent->is_over()) return agent != nullptr;
    if (!leaver.deadline) leaver.deadline = scheduler_.now() + longest_farewell;
    if (worth_waiting(*leaver.deadline) && (agent->owes_lines() || agent->owes_state())) {
      leaver_owes_lines_ = leaver_owes_lines_ || agent->owes_lines();
      return true;
    }
    if (const std::uint64_t unsent = agent->outbox().waiting(); unsent > 0) {
      log::warning("{} of {} did not reach Core", counted(unsent, "line"), leaver.name);
    }
    return false;
  }

  bool worth_waiting(Instant deadline) const { return beats_.answering() && scheduler_.now() < deadline; }

  Scheduler& scheduler_;
  Options options_;
  Agent::Context context_;
  Roster roster_;
  Beats beats_;
  std::optional<Opener> opener_;
  std::unique_ptr<http::Transport> prober_;

  Timer beat_due_;
  bool beating_ = false;
  bool surveying_ = false;
  bool has_news_ = false;
  bool refuses_starts_ = false;

  Timer review_due_;
  std::list<Leaver> leavers_;
  bool leaver_owes_lines_ = false;
  std::function<void()> lingered_;
  Instant linger_until_{};
};

}  // namespace

std::unique_ptr<Client> make_client(Scheduler& scheduler, Client::Options options) {
  return std::make_unique<Worker>(scheduler, std::move(options));
}

}  // namespace pillion::core
