#include "app/shutdown.hpp"

#include <algorithm>
#include <utility>

namespace pillion::app {
namespace {

constexpr Duration journal_patience = 5s;
/// After a signal, a console that nobody reads must not keep Pillion alive.
constexpr Duration console_patience = 1s;

}  // namespace

Shutdown::Shutdown(Scheduler& scheduler, const config::Config& config, Services& services, Workload& workload,
                   link::Shim* shim, std::function<void()> finished)
    : scheduler_(scheduler),
      config_(config),
      services_(services),
      workload_(workload),
      shim_(shim),
      finished_(std::move(finished)),
      next_(scheduler, [this] { advance(); }),
      kill_(scheduler, [this] { force("the shutdown timeout is over"); }),
      give_up_(scheduler, [this] { finished_(); }) {}

void Shutdown::begin(Cause cause) {
  const bool first_request = cause == Cause::request && cause_ != Cause::request;
  if (first_request) {
    cause_ = cause;
    apply_bound();
  }
  if (begun()) {
    if (first_request && (step_ == Step::linger || step_ == Step::console)) next_.after(*step_limit());
    return;
  }
  begun_ = true;
  workload_.freeze();
  if (services_.core) services_.core->refuse_starts();
  if (shim_) shim_->announce_leaving();
  advance();
}

void Shutdown::apply_bound() {
  if (!config_.shutdown_timeout) return;
  const Duration bound = *config_.shutdown_timeout;
  deadline_ = scheduler_.now() + bound;
  kill_.at(*deadline_ - std::min<Duration>(bound / 10, 2s));  // The rest is for the last beat.
  give_up_.at(deadline_);
}

void Shutdown::force(std::string_view reason) {
  forced_ = true;
  workload_.kill_all(reason);
  if (step_ == Step::drain || step_ == Step::linger || step_ == Step::linger_for_shims) next_.soon();
}

void Shutdown::advance() {
  step_ = static_cast<Step>(std::to_underlying(step_) + 1);
  next_.cancel();
  if (const auto limit = step_limit()) next_.after(*limit);
  start_step([this, step = step_] {
    if (step_ == step) next_.soon();
  });
}

std::optional<Duration> Shutdown::step_limit() const {
  const bool requested = cause_ == Cause::request;
  switch (step_) {
    case Step::drain:
      // Half of a bounded shutdown is left for the children.
      return deadline_ ? std::optional((*deadline_ - scheduler_.now()) / 2) : std::nullopt;
    case Step::linger: return requested ? std::optional(Duration::zero()) : std::nullopt;
    case Step::journal: return journal_patience;
    case Step::console: return requested ? std::optional(console_patience) : std::nullopt;
    case Step::none:
    case Step::stop:
    case Step::linger_for_shims:
    case Step::last_word:
    case Step::memos:
    case Step::finished: return std::nullopt;  // Each has a deadline of its own.
  }
  std::unreachable();
}

void Shutdown::start_step(const std::function<void()>& done) {
  core::Client* core = services_.core.get();
  const bool is_sidecar = config_.mode == config::Mode::sidecar;
  switch (step_) {
    case Step::none: return;
    case Step::drain: return services_.pinboard ? services_.pinboard->drain(done) : done();
    case Step::linger: return core && cause_ == Cause::own_end ? core->linger(done) : done();
    case Step::stop:
      if (core && !is_sidecar) core->end_loop();
      return workload_.stop_all(done);
    case Step::linger_for_shims: return core && is_sidecar && !forced_ ? core->linger(done) : done();
    case Step::last_word:
      if (shim_) return shim_->hand_over(done);
      if (!core) return done();
      core->end_loop();
      // A little is kept back, to write down what the last beat delivered.
      return core->last_beat(
          deadline_ ? (*deadline_ - scheduler_.now()) * 3 / 4 : config_.core->request_timeout, done);
    case Step::memos: return services_.memos ? services_.memos->flush(done) : done();
    case Step::journal: return services_.logs->flush_journal(done);
    case Step::console: services_.logs->say_unwritten(); return services_.logs->flush_console(done);
    case Step::finished: return finished_();
  }
}

}  // namespace pillion::app
