#include "pinboard/router.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace pillion::pinboard {
namespace {

void answer(Request& request, const http::LocalReply& reply) {
  request.stage = Request::Stage::answered;
  request.exchange->reply(reply);
}

void refuse(Request& request, int status, std::string_view why) {
  answer(request, {.status = status, .body = format("pillion: {}\n", why), .retry_later = status == 503});
}

}  // namespace

Router::Router(Scheduler& scheduler, bool require_secret, const Lease& lease, Credentials& credentials,
               Requests& requests)
    : scheduler_(scheduler),
      require_secret_(require_secret),
      lease_(lease),
      credentials_(credentials),
      requests_(requests),
      wait_limit_(scheduler, [this] { reconsider(); }) {}

void Router::begin(proxy::Exchange& exchange) { route(requests_.add(exchange, scheduler_.now())); }

void Router::end(proxy::Exchange& exchange) {
  requests_.remove(exchange, scheduler_.now());
  if (on_end) on_end();
}

void Router::serve(const supervise::Process* process, HeldIds* ids) {
  process_ = process;
  ids_ = ids;
}

void Router::close() { closed_from_ = closed_from_.value_or(requests_.next_ticket()); }

void Router::reconsider() {
  wait_limit_.cancel();
  for (const auto [slot, ticket] : std::exchange(waiting_, {})) {
    if (Request* request = requests_.find(slot, ticket)) route(*request);
  }
}

void Router::route(Request& request) {
  const proxy::Exchange& exchange = *request.exchange;
  const auto session = credentials_.recognise(exchange.secret());
  if (!session && require_secret_) return refuse(request, 403, "only Pinboard may call here");

  path_.read(exchange.target());
  if (path_.space() == "/_pinned") return answer_callback(request);
  const bool foreign =
      process_ != nullptr && std::ranges::count(process_->spec().namespaces, path_.space()) == 0;
  if (!path_.has_id() || foreign) {
    return refuse(request, 404, "expected /{namespace}/{id}, with a namespace that this worker serves");
  }
  if (!path_.safe()) return refuse(request, 400, R"(the path has a ".." segment or a broken escape)");
  if (const auto why = why_unavailable(request); !why.empty()) return refuse(request, 503, why);
  route_to_id(request, session.value_or(credentials_.session()));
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

std::string_view Router::why_unavailable(const Request& request) const {
  const Instant now = scheduler_.now();
  if (!process_ || !ids_->has_inventory() || !process_->status().ready) return "the process is not ready";
  if (closed_from_ && request.ticket >= *closed_from_) return "this worker is draining";
  if (now >= request.arrived + longest_wait) return "the id was not ready in time";
  if (request.held && request.held->gone) return "the id could not be started";
  if (ids_->clearing()) return "this worker is evicting its ids";
  return {};
}

void Router::route_to_id(Request& request, Attempt session) {
  const bool registering = lease_.in_flight() == Lease::CallKind::registration;
  // Pinboard may use a new session before its reply gets here.
  const bool too_new = registering && session > credentials_.session();
  const auto deadlines = lease_.deadlines();
  if (!deadlines || scheduler_.now() >= deadlines->close_at) {
    return too_new ? wait(request) : refuse(request, 503, "this worker holds no lease");
  }

  auto held = ids_->find(path_.id());
  if (!held) {
    const auto id = instances::Id::parse(path_.id());
    if (!id) return refuse(request, 400, "an id is one segment of UTF-8 text, 1024 bytes at most");
    // A new id must belong to the session that is kept alive, or Pinboard will soon place it elsewhere too.
    const bool any_session = ids_->stateless() || lease_.by_registering();
    if (too_new || (registering && !any_session)) return wait(request);
    if (session != credentials_.session() && !any_session) {
      return refuse(request, 503, "the id is placed on a session that is running out");
    }
    if (ids_->full()) return refuse(request, 503, "this worker is at its capacity");
    held = ids_->open(*id);
  }
  if (held->force_at) return wait(request);
  requests_.bind(request, held);
  if (held->port == 0) return wait(request);

  held->forwarded_at = scheduler_.now();
  request.stage = Request::Stage::forwarded;
  request.exchange->forward(held->port, process_->spec().strip_prefix ? path_.prefix_size() : 0);
}

void Router::wait(Request& request) {
  if (waiting_.size() == waiting_.capacity()) {
    std::erase_if(waiting_, [this](Waiting one) { return !requests_.find(one.slot, one.ticket); });
  }
  waiting_.push_back({request.exchange->tag, request.ticket});
  if (!wait_limit_.pending()) wait_limit_.at(request.arrived + longest_wait);
}

}  // namespace pillion::pinboard
