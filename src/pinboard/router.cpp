#include "pinboard/router.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace pillion::pinboard {
namespace {

proxy::Reply plain_reply(int status, std::string_view why) {
  return {.status = status, .body = format("pillion: {}\n", why), .retry_later = status == 503};
}

void answer(Request& request, proxy::Reply reply) {
  request.stage = Request::Stage::answered;
  request.exchange->reply(std::move(reply));
}

void try_later(Request& request, std::string_view why) { answer(request, plain_reply(503, why)); }

}  // namespace

Router::Router(Scheduler& scheduler, bool require_secret, const Lease& lease, Credentials& credentials,
               Requests& requests)
    : scheduler_(scheduler),
      require_secret_(require_secret),
      lease_(lease),
      credentials_(credentials),
      requests_(requests),
      patience_(scheduler, [this] { reconsider(); }) {}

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
  patience_.cancel();
  for (const auto [slot, ticket] : std::exchange(waiting_, {})) {
    if (Request* request = requests_.find(slot, ticket)) route(*request);
  }
}

void Router::route(Request& request) {
  const proxy::Exchange& exchange = *request.exchange;
  const auto session = credentials_.recognise(exchange.secret());
  if (!session && require_secret_) return answer(request, plain_reply(403, "only Pinboard may call here"));

  path_.read(exchange.target());
  if (path_.space() == "/_pinned") return answer(request, answer_callback(exchange));
  if (auto refusal = refuse_path()) return answer(request, std::move(*refusal));
  if (const auto why = why_unavailable(request); !why.empty()) return try_later(request, why);
  route_to_id(request, session.value_or(credentials_.session()));
}

proxy::Reply Router::answer_callback(const proxy::Exchange& exchange) {
  constexpr std::string_view parameter = "challenge=";
  if (exchange.method() == "GET" && exchange.target().substr(path_.prefix_size()).starts_with('?') &&
      path_.id() == "/_pinned/challenge") {
    for (const std::string_view pair : split(exchange.target().substr(path_.prefix_size() + 1), '&')) {
      if (!pair.starts_with(parameter) || !credentials_.accept_probe(pair.substr(parameter.size()))) continue;
      return {.status = 200,
              .body = format(R"({{"value":"{}"}})", credentials_.challenge_value()),
              .content_type = "application/json"};
    }
  }
  // Any 2xx could acknowledge something that Pillion has not done.
  return plain_reply(404, "no such callback or challenge");
}

std::optional<proxy::Reply> Router::refuse_path() const {
  const bool foreign =
      process_ != nullptr && std::ranges::count(process_->spec().namespaces, path_.space()) == 0;
  if (!path_.has_id() || foreign) {
    return plain_reply(404, "expected /{namespace}/{id}, with a namespace that this worker serves");
  }
  if (!path_.safe()) return plain_reply(400, R"(the path has a ".." segment or a broken escape)");
  return std::nullopt;
}

std::string_view Router::why_unavailable(const Request& request) const {
  const Instant now = scheduler_.now();
  if (!process_ || !ids_->memo() || !process_->status().ready) return "the process is not ready";
  if (closed_from_ && request.ticket >= *closed_from_) return "this worker is draining";
  if (now >= request.arrived + longest_wait) return "the id was not ready in time";
  if (request.stay && request.stay->over) return "the id could not be started";
  if (ids_->clearing()) return "this worker is evicting its ids";
  return {};
}

void Router::route_to_id(Request& request, Attempt session) {
  const bool registering = lease_.in_flight() == Lease::Call::registration;
  // Pinboard may use a new session before its reply gets here.
  const bool too_new = registering && session > credentials_.session();
  const auto deadlines = lease_.deadlines();
  if (!deadlines || scheduler_.now() >= deadlines->close_at) {
    return too_new ? wait(request) : try_later(request, "this worker holds no lease");
  }

  auto stay = ids_->find(path_.id());
  if (!stay) {
    const auto id = instances::Id::parse(path_.id());
    if (!id)
      return answer(request, plain_reply(400, "an id is one segment of UTF-8 text, 1024 bytes at most"));
    // A new id must belong to the session that is kept alive, or Pinboard will soon place it elsewhere too.
    const bool any_session = ids_->stateless() || lease_.by_registering();
    if (too_new || (registering && !any_session)) return wait(request);
    if (session != credentials_.session() && !any_session) {
      return try_later(request, "the id is placed on a session that is running out");
    }
    if (ids_->full()) return try_later(request, "this worker is at its capacity");
    stay = ids_->open(*id);
  }
  if (stay->force_at) return wait(request);
  requests_.bind(request, stay);
  if (stay->port == 0) return wait(request);

  stay->forwarded_at = scheduler_.now();
  request.stage = Request::Stage::forwarded;
  request.exchange->forward(stay->port, process_->spec().strip_prefix ? path_.prefix_size() : 0);
}

void Router::wait(Request& request) {
  if (waiting_.size() == waiting_.capacity()) {
    std::erase_if(waiting_, [this](Waiting one) { return !requests_.find(one.slot, one.ticket); });
  }
  waiting_.push_back({request.exchange->tag, request.ticket});
  if (!patience_.pending()) patience_.at(request.arrived + longest_wait);
}

}  // namespace pillion::pinboard
