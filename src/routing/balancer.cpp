#include "routing/balancer.hpp"
#include "base/log.hpp"

namespace pillion::routing {
namespace {

using Step = Backend::Step;

const std::shared_ptr<Backend> no_backend;

bool is_draining(const Backend& backend) {
  return backend.step != Step::serving && backend.step != Step::drained;
}

}  // namespace

Balancer::Balancer(Scheduler& scheduler, Options options, const Requests& requests,
                   std::function<void()> changed)
    : scheduler_(scheduler),
      options_(std::move(options)),
      requests_(requests),
      changed_(scheduler, std::move(changed)),
      drains_(scheduler, [this] { continue_drains(); }) {}

void Balancer::follow(supervise::Process* process) {
  process_ = process;
  subscription_ = process ? process->changed.subscribe([this] { refresh(); }) : nullptr;
  refresh();
}

void Balancer::refresh() {
  using supervise::Phase;
  Backends earlier = std::exchange(by_port_, {});
  in_turn_.clear();
  if (process_ && process_->spec().is_per_id()) {
    // Before a stop it is for Pinboard's agent to say when the requests are over.
    const supervise::Status& all = process_->status();
    if (all.phase == Phase::alive || all.phase == Phase::draining)
      see({.ready = true, .serial = all.serial}, all.phase == Phase::draining && !all.run.stopped_by,
          earlier);
  } else if (process_) {
    for (const supervise::ReplicaStatus* copy : process_->copies()) {
      if (copy->port != 0 && (copy->phase == Phase::alive || copy->phase == Phase::draining))
        see(*copy, copy->phase == Phase::draining, earlier);
    }
  }
  for (const auto& [port, gone] : earlier) options_.port_gone(port);
  changed_.soon();
}

/// Moves it out of `earlier`, if it is the same child as there.
void Balancer::see(const supervise::ReplicaStatus& child, bool must_drain, Backends& earlier) {
  const auto known = earlier.find(child.port);
  if (known != earlier.end() && known->second->serial == child.serial) {
    by_port_.insert(earlier.extract(known));
  } else {
    by_port_[child.port] = std::make_shared<Backend>(Backend{.serial = child.serial, .port = child.port});
  }
  Backend& backend = *in_turn_.emplace_back(by_port_.at(child.port));
  backend.ready = child.ready && !child.standby;
  if (!must_drain || backend.step != Step::serving) return;
  backend.step = Step::holding;
  backend.drain_began = scheduler_.now();
  backend.step_ends = backend.drain_began + std::min<Duration>(1s, options_.drain_timeout / 4);
  drains_.soon();
}

bool Balancer::takes_requests(const Backend& backend) const {
  return backend.ready && (backend.step == Step::serving || backend.step == Step::serving_on) &&
         (backend.refuses_until == Instant{} || backend.refuses_until <= scheduler_.now());
}

const std::shared_ptr<Backend>& Balancer::pick() {
  const auto load = [](const Backend& backend) { return std::pair(backend.step, backend.open); };
  const std::shared_ptr<Backend>* best = &no_backend;
  const std::size_t first = next_;
  for (std::size_t turn = 0; turn < in_turn_.size(); ++turn) {
    const std::size_t index = (first + turn) % in_turn_.size();
    const Backend& backend = *in_turn_[index];
    if (!takes_requests(backend) || (*best && load(**best) <= load(backend))) continue;
    best = &in_turn_[index];
    next_ = index + 1;
    if (load(backend) == std::pair(Step::serving, 0U)) break;
  }
  return *best;
}

const std::shared_ptr<Backend>& Balancer::at(std::uint16_t port) const {
  const auto found = by_port_.find(port);
  return found != by_port_.end() && takes_requests(*found->second) ? found->second : no_backend;
}

bool Balancer::has_any() const {
  return std::ranges::any_of(in_turn_, [this](const auto& backend) { return takes_requests(*backend); });
}

void Balancer::release(Request& request) {
  if (!request.backend) return;
  Backend& backend = *request.backend;
  --backend.open;
  if (is_draining(backend)) {
    const Duration took = scheduler_.now() - request.forwarded_at;
    if (took < options_.drain_timeout) backend.slowest = std::max(backend.slowest, took);
    drains_.soon();
  }
  request.backend.reset();
}

void Balancer::continue_drains() {
  const Instant now = scheduler_.now();
  std::vector<std::shared_ptr<Backend>> drained;
  for (const auto& backend : in_turn_) {
    if (!is_draining(*backend)) continue;
    const Step before = backend->step;
    continue_drain(*backend, now);
    if (backend->step == Step::serving_on && before != Step::serving_on) changed_.soon();
    // Nothing announces that a response has turned out to be a stream, so this looks again.
    backend->step == Step::drained ? drained.push_back(backend) : drains_.after(50ms);
  }
  for (const auto& backend : drained) {
    const auto is_its = [&](const Request& request) { return request.backend == backend; };
    if (process_ != nullptr && requests_.is_busy(is_its))
      log::warning("{}: stopping a child whose requests have outlasted the drain timeout",
                   process_->spec().name);
    options_.port_gone(backend->port);  // Some servers do not stop while a connection is open.
    if (process_) process_->drained(options_.proxy, backend->serial);
  }
}

void Balancer::continue_drain(Backend& backend, Instant now) const {
  const auto has_requests_from = [&](Instant first, Instant end) {
    return backend.open > 0 && requests_.is_busy([&](const Request& request) {
      return request.backend.get() == &backend && request.forwarded_at >= first && request.forwarded_at < end;
    });
  };
  const Duration timeout = options_.drain_timeout;
  const bool is_stopping = process_->status().run.stopped_by.has_value();
  if (backend.step == Step::serving_on) {
    const bool are_slow_ones_over = !has_requests_from({}, backend.resumed_at);
    if (!are_slow_ones_over && now < backend.drain_began + timeout && !is_stopping) return;
    backend.step = Step::holding_again;
    // Where requests outlast the whole timeout, those let in meanwhile may well do so too. They get
    // the time that the others have shown to need.
    const bool gives_up = now >= backend.drain_began + timeout;
    const Duration needed = std::clamp(2 * backend.slowest, timeout / 5, timeout);
    backend.step_ends = now + (gives_up && !are_slow_ones_over ? needed : timeout);
    if (gives_up) backend.forgiven_before = backend.resumed_at;
  }
  const bool is_busy = has_requests_from(backend.forgiven_before, Instant::max());
  if (is_busy && now < backend.step_ends) return;
  if (is_busy && backend.step == Step::holding) {
    backend.step = is_stopping ? Step::holding_again : Step::serving_on;
    backend.step_ends = backend.drain_began + timeout;
    backend.resumed_at = now;
  } else {
    backend.step = Step::drained;
  }
}

}  // namespace pillion::routing
