#include "instances/pool.hpp"

#include "base/shortage.hpp"

namespace pillion::instances {

using supervise::Origin;
using supervise::Phase;
using supervise::State;

Pool::Pool(supervise::Context& context, config::Process spec, logs::Output& output)
    : context_(context),
      spec_(std::move(spec)),
      output_(output),
      status_{.since = context.scheduler.now()},
      published_(status_),
      drain_timeout_(context.scheduler, [this] { drained(); }),
      tenants_(context, spec_, output,
               [this](const supervise::Status& child) { handle([this, child] { follow_burial(child); }); }) {}

void Pool::handle(std::function<void()> change) {
  changes_.push_back(std::move(change));
  if (changes_.size() > 1) return;
  for (; !changes_.empty(); changes_.pop_front()) {
    contain(changes_.front());
    contain([this] { publish(); });
  }
}

void Pool::publish() {
  if (std::exchange(published_, status_) != status_) changed.notify();
}

void Pool::start(Origin origin, Started started) {
  handle([this, origin, started = std::move(started)] {
    const Result<> result = begin_run(origin);
    publish();
    if (started) started(result);
  });
}

void Pool::stop(Origin origin) {
  handle([this, origin] {
    if (is_over(status_.state)) return;
    status_.note_stop(origin);
    status_.state = State::stopping;
    wind_down();
  });
}

void Pool::restart(std::string_view reason) {
  handle([this, note = format("restarting: {}", reason)] {
    if (status_.phase != Phase::alive || frozen_) return;
    output_.note(logs::Source::out, note);
    wind_down();
  });
}

void Pool::drained() {
  handle([this] {
    if (status_.phase == Phase::draining) terminate();
  });
}

void Pool::wait_for(std::string blocker) {
  handle([this, blocker = std::move(blocker)] {
    blocker_ = blocker;
    if (status_.phase == Phase::waiting) serve_unless_blocked();
  });
}

void Pool::kill(std::string_view reason) {
  handle([this, why = std::string(reason)] {
    tenants_.kill_all(why);
    if (status_.ready) terminate();
  });
}

Result<> Pool::begin_run(Origin origin) {
  if (frozen_) return fail("Pillion is shutting down");
  if (status_.state == State::stopping) return fail("it is still stopping");
  if (status_.state == State::running) return {};
  ++status_.run;
  status_.first_line = lines().end();
  status_.started_by = origin;
  status_.stopped_by.reset();
  spawned_ = false;
  status_.state = State::running;
  enter(Phase::waiting);
  serve_unless_blocked();
  return {};
}

void Pool::serve_unless_blocked() {
  status_.detail = blocker_;
  if (!blocker_.empty() || frozen_) return;
  ++status_.child;
  status_.detail = "one child for each id";
  enter(Phase::alive);
}

void Pool::wind_down() {
  if (status_.phase == Phase::draining) return;
  if (status_.phase != Phase::alive || context_.drain_timeout == Duration::zero()) return terminate();
  enter(Phase::draining);
  drain_timeout_.after(context_.drain_timeout);
}

void Pool::terminate() {
  enter(Phase::terminating);
  tenants_.stop_all();
  finish_if_empty();
}

void Pool::follow_burial(const supervise::Status& child) {
  spawned_ = spawned_ || child.child > 0;
  // A worker that can start nothing has the most headroom, so it would be given every new id.
  const bool hopeless = !spawned_ && tenants_.empty() && spec_.restart == config::Restart::never;
  if (!hopeless || status_.phase != Phase::alive) return finish_if_empty();
  status_.state = State::failed;
  status_.exit_code = child.exit_code;
  status_.detail = child.detail;
  enter(Phase::failed);
}

void Pool::finish_if_empty() {
  if (status_.phase != Phase::terminating || !tenants_.empty()) return;
  if (status_.state == State::running && !frozen_) {
    ++status_.restarts;
    enter(Phase::waiting);
    return serve_unless_blocked();
  }
  status_.state = State::idle;
  status_.exit_code = 0;
  status_.detail = "stopped";
  output_.note(logs::Source::out, "stopped: no id has a child any more");
  enter(Phase::idle);
}

void Pool::enter(Phase phase) {
  if (phase != Phase::draining && phase != Phase::terminating) status_.since = context_.scheduler.now();
  status_.phase = phase;
  status_.ready = phase == Phase::alive || phase == Phase::draining;
  tenants_.admit(status_.ready);
  drain_timeout_.cancel();
}

}  // namespace pillion::instances
