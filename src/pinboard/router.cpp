#include "pinboard/router.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace pillion::pinboard {
namespace {

constexpr std::string_view rule_for_ids = "an id is one segment of UTF-8 text, 1024 bytes at most";

}  // namespace

Router::Router(Scheduler& scheduler, const config::Pinboard& settings, const Lease& lease,
               Credentials& credentials, std::function<void(std::uint16_t)> port_gone)
    : routing::Router(scheduler, {supervise::Proxy::pinboard, settings.drain_timeout, std::move(port_gone)}),
      require_secret_(settings.require_secret),
      lease_(lease),
      credentials_(credentials) {}

void Router::serve(supervise::Process* process, HeldIds* ids) {
  ids_ = ids;
  follow(process);
}

void Router::close() { closed_from_ = closed_from_.value_or(requests_.next_ticket()); }

void Router::cut_evicted() {
  requests_.cut([this](const Request& request) { return id_of(request) && id_of(request)->force_at; });
}

void Router::on_end(Request& request) {
  bind(request, nullptr);
  if (request_ended) request_ended();
}

void Router::route(Request& request) {
  const proxy::Exchange& exchange = *request.exchange;
  const auto session = credentials_.recognise(exchange.secret());
  if (!session && require_secret_) {
    // No client tries again after a 403.
    if (Credentials::is_well_formed(exchange.secret()))
      return refuse(request, 503, "the id is placed on the session of an earlier Pillion");
    return refuse(request, 403, "only Pinboard may call here");
  }

  path_.read(exchange.target());
  if (path_.space() == "/_pinned") return answer_callback(request);
  const bool foreign =
      process_ != nullptr && std::ranges::count(process_->spec().namespaces, path_.space()) == 0;
  if (!path_.has_id() || foreign) {
    return refuse(request, 404, "expected /{namespace}/{id}, with a namespace that this worker serves");
  }
  if (!path_.safe()) return refuse(request, 400, R"(the path has a ".." segment or a broken escape)");

  if (!process_ || !ids_->has_inventory()) return wait_for_child(request);
  if (closed_from_ && request.ticket >= *closed_from_) return refuse(request, 503, "this worker is draining");
  last_arrival_ = std::max(last_arrival_, request.arrived);
  ids_->stateless() ? route_to_any(request) : route_to_id(request, session.value_or(credentials_.session()));
}

void Router::answer_callback(Request& request) {
  const proxy::Exchange& exchange = *request.exchange;
  constexpr std::string_view parameter = "challenge=";
  if (exchange.method() == "GET" && exchange.target().substr(path_.prefix_size()).starts_with('?') &&
      path_.id() == "/_pinned/challenge") {
    for (const std::string_view pair : split(exchange.target().substr(path_.prefix_size() + 1), '&')) {
      if (!pair.starts_with(parameter) || !credentials_.accept_probe(pair.substr(parameter.size()))) continue;
      return answer(request, {.status = 200,
                              .body = format(R"({{"value":"{}"}})", credentials_.challenge_value()),
                              .content_type = "application/json"});
    }
  }
  // Any 2xx could acknowledge something that Pillion has not done.
  refuse(request, 404, "no such callback or challenge");
}

/// A stateless child can do no harm whatever the lease says. Its ids are held only to be reclaimed.
void Router::route_to_any(Request& request) {
  if (!ids_->find(path_.id())) {
    const auto id = instances::Id::parse(path_.id());
    if (!id) return refuse(request, 400, rule_for_ids);
    if (!ids_->clearing() && lease_.good(scheduler_.now())) ids_->open(*id);
  }
  forward_to_any(request, strip());
}

void Router::route_to_id(Request& request, Attempt session) {
  const bool is_per_id = process_->spec().is_per_id();
  if (const auto earlier = id_of(request); earlier && earlier->gone) {
    bind(request, nullptr);
    const supervise::Status& status = process_->status();
    const bool is_same_run = status.child == earlier->child && status.phase == supervise::Phase::alive;
    if (!earlier->was_opened && is_per_id && is_same_run)
      return refuse(request, 503, "the id could not be started");
    if (!earlier->was_opened) return void(pause(request));
  }
  if (ids_->clearing()) return refuse(request, 503, "this worker is evicting its ids");
  const auto deadlines = lease_.deadlines();
  if (!deadlines || scheduler_.now() >= deadlines->close_at) {
    // Pinboard may use a new session before its reply gets here.
    const bool too_new =
        lease_.in_flight() == Lease::CallKind::registration && session > credentials_.session();
    return too_new ? wait(request) : refuse(request, 503, "this worker holds no lease");
  }

  auto held = ids_->find(path_.id());
  if (!held) held = open_id(request, session);
  if (!held) return;
  if (held->force_at) return wait(request);
  bind(request, held);
  if (held->port == 0) return wait(request);
  const auto& backend = balancer_.at(is_per_id ? 0 : held->port);
  if (!backend) return wait_for_child(request);
  held->forwarded_at = scheduler_.now();
  forward(request, backend, held->port, strip());
}

std::shared_ptr<HeldId> Router::open_id(Request& request, Attempt session) {
  const auto id = instances::Id::parse(path_.id());
  const bool registering = lease_.in_flight() == Lease::CallKind::registration;
  // A new id must belong to the session that is kept alive, or Pinboard will soon place it elsewhere too.
  const bool any_session = lease_.by_registering();
  if (!id) {
    refuse(request, 400, rule_for_ids);
  } else if (registering && (!any_session || session > credentials_.session())) {
    wait(request);
  } else if (session != credentials_.session() && !any_session && !reclaimed_.contains(*id)) {
    refuse(request, 503, "the id is placed on a session that is running out");
  } else if (!balancer_.has_any()) {
    wait_for_child(request);
  } else if (ids_->full()) {
    refuse(request, 503, "this worker is at its capacity");
  } else {
    return ids_->open(*id);
  }
  return nullptr;
}

void Router::expect_reclaimed(std::set<instances::Id> ids) {
  reclaimed_ = std::move(ids);
  if (!reclaimed_.empty()) forget_reclaimed_.after(1s);
}

std::shared_ptr<HeldId>& Router::id_of(const Request& request) {
  if (request.slot() >= ids_by_slot_.size()) ids_by_slot_.resize(request.slot() + 1);
  return ids_by_slot_[request.slot()];
}

void Router::bind(const Request& request, const std::shared_ptr<HeldId>& held) {
  std::shared_ptr<HeldId>& bound = id_of(request);
  if (bound) {
    --bound->requests;
    bound->idle_since = scheduler_.now();
  }
  bound = held;
  if (held) ++held->requests;
}

}  // namespace pillion::pinboard
