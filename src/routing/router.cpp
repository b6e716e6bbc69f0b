#include "routing/router.hpp"

namespace pillion::routing {

Router::Router(Scheduler& scheduler, Balancer::Options options)
    : scheduler_(scheduler),
      balancer_(scheduler, std::move(options), requests_, [this] { reconsider(); }),
      reconsider_(scheduler, [this] { reconsider(); }) {}

void Router::follow(supervise::Process* process) {
  process_ = process;
  balancer_.follow(process);
  if (!process) requests_.cut([](const Request&) { return true; });
}

void Router::begin(proxy::Exchange& exchange) { route(requests_.add(exchange, scheduler_.now())); }

void Router::end(proxy::Exchange& exchange) {
  Request& request = requests_.of(exchange);
  stop_waiting(request);
  balancer_.release(request);
  on_end(request);
  requests_.remove(request);
}

/// The child has died, and Pillion has yet to hear of it. Or it lives, and does not listen just now.
bool Router::take_back(proxy::Exchange& exchange) {
  Request& request = requests_.of(exchange);
  const std::shared_ptr<Backend> backend = request.backend;
  balancer_.release(request);
  request.stage = Request::Stage::waiting;
  const Instant next_try = pause(request);
  if (backend->port != 0) backend->refuses_until = next_try;
  return true;
}

void Router::reconsider() {
  reconsider_.cancel();
  for (const auto [slot, ticket] : std::exchange(waiting_, {})) {
    if (Request* request = requests_.find(slot, ticket)) route(*request);
  }
  if (scheduler_.now() < paused_until_) reconsider_by(paused_until_);
}

void Router::answer(Request& request, const http::LocalReply& reply) {
  request.stage = Request::Stage::answered;
  request.exchange->reply(reply);
}

void Router::refuse(Request& request, int status, std::string_view why) {
  answer(request, {.status = status, .body = format("pillion: {}\n", why), .retry_later = status == 503});
}

void Router::forward(Request& request, const std::shared_ptr<Backend>& backend, std::uint16_t port,
                     std::size_t strip) {
  stop_waiting(request);
  request.stage = Request::Stage::forwarded;
  request.backend = backend;
  request.forwarded_at = scheduler_.now();
  ++backend->open;
  request.exchange->forward(port, strip);
}

void Router::forward_to_any(Request& request, std::size_t strip) {
  const std::shared_ptr<Backend>& backend = balancer_.pick();
  backend ? forward(request, backend, backend->port, strip) : wait_for_child(request);
}

void Router::wait_for_child(Request& request) {
  const supervise::Status* status = process_ ? &process_->status() : nullptr;
  const bool is_expected =
      status != nullptr &&
      (status->awaits_start() || (status->run.is_under_way() && !status->ending && !status->has_no_copy()));
  is_expected ? wait(request) : refuse(request, 503, "the process is not running");
}

void Router::wait(Request& request) {
  if (scheduler_.now() >= request.arrived + longest_wait)
    return refuse(request, 503, "no child was ready for the request in time");
  if (request.waiting_bytes == 0) {
    const std::size_t bytes = std::max<std::size_t>(request.exchange->size(), 1);
    if (waiting_count_ >= most_waiting || waiting_bytes_ + bytes > most_waiting_bytes)
      return refuse(request, 503, "too many requests are waiting for a child");
    request.waiting_bytes = bytes;
    waiting_bytes_ += bytes;
    ++waiting_count_;
  }
  if (waiting_.size() >= 2 * most_waiting)
    std::erase_if(waiting_, [this](Waiting one) { return !requests_.find(one.slot, one.ticket); });
  waiting_.push_back({request.slot(), request.ticket});
  reconsider_by(request.arrived + longest_wait);
}

Instant Router::pause(Request& request) {
  paused_until_ = scheduler_.now() + 20ms;
  reconsider_by(paused_until_);
  wait(request);
  return paused_until_;
}

void Router::stop_waiting(Request& request) {
  if (request.waiting_bytes == 0) return;
  waiting_bytes_ -= std::exchange(request.waiting_bytes, 0);
  --waiting_count_;
}

void Router::reconsider_by(Instant when) {
  if (reconsider_.pending() && reconsider_at_ <= when) return;
  reconsider_at_ = when;
  reconsider_.at(when);
}

}  // namespace pillion::routing
