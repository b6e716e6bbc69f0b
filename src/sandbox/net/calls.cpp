#include "sandbox/net/calls.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "sandbox/net/forward.hpp"
#include "sandbox/say.hpp"

namespace pillion::sandbox {
namespace {

/// How often a call that is held back looks whether its client is still there.
constexpr Duration hold_step = 5ms;

std::string text_member(std::string_view body, std::string_view key) {
  const auto document = json::parse(body);
  return std::string(document ? json::string_at(*document, key).value_or("") : "");
}

std::int64_t lines_in(const Request& beat) {
  const auto document = json::parse(beat.body);
  const auto logs = document ? json::array_at(*document, "logs") : std::nullopt;
  return logs ? std::ssize(*logs) : 0;
}

}  // namespace

Task<std::optional<Response>> Calls::answer(Service service, const Request& request, Connection& client) {
  CallLog& calls = world_.endpoint(service).calls;
  const std::int64_t number = calls.begin(request, BootClock::now());
  const Fault fault =
      world_.faults.take(service, request, service == Service::pinboard ? client_id_in(request) : "");

  if (request.match("POST", "/api/v1/workers/heartbeat")) {
    count_beats_in_flight(request);
    open_beats_.push_back({&request, &client});
  }
  auto response = co_await apply(fault, service, request, client);
  open_beats_.remove_if([&](const OpenBeat& open) { return open.request == &request; });
  calls.finish(number, response, BootClock::now());
  co_return response;
}

Task<std::optional<Response>> Calls::apply(const Fault& fault, Service service, const Request& request,
                                           Connection& client) {
  std::optional<Response> response;
  if (fault.handle_first) response = co_await handle(service, request, client);
  // A call whose client hangs up meanwhile is never handled, just as Core rolls such a beat back.
  const bool client_waited = co_await hold(fault, request, client);
  if (!client_waited || fault.drop) co_return std::nullopt;
  if (fault.answer) co_return fault.answer;
  if (!fault.handle_first) response = co_await handle(service, request, client);
  co_return response;
}

Task<bool> Calls::hold(const Fault& fault, const Request& request, Connection& client) const {
  const std::int64_t lines = fault.delay_per_line > 0s ? lines_in(request) : 0;
  const Instant until =
      fault.hang ? Instant::max() : BootClock::now() + fault.delay + fault.delay_per_line * lines;
  while (BootClock::now() < until && world_.faults.contains(fault.id)) {
    co_await sleep_for(std::min(hold_step, until - BootClock::now()));
    if (client.has_ended()) co_return false;
  }
  co_return true;
}

Task<std::optional<Response>> Calls::handle(Service service, const Request& request, Connection& client) {
  if (service == Service::core) co_return co_await handle_core(request, client);
  co_return co_await handle_pinboard(request);
}

Task<std::optional<Response>> Calls::handle_core(const Request& request, Connection& client) {
  using Clock = std::chrono::system_clock;
  // A Core that costs nothing parses each beat only once.
  const bool may_wait = world_.core_writes.line_cost > 0s || write_lock_.is_held();
  const auto lines = may_wait ? world_.core.lines_under_lock(request, Clock::now()) : std::nullopt;
  if (!lines) co_return world_.core.handle(request, Clock::now());

  co_await write_lock_.acquire();
  const bool commits = co_await spend_line_cost(*lines, client);
  // The next holder runs only once this task has yielded.
  write_lock_.release();
  if (!commits) co_return std::nullopt;
  co_return world_.core.handle(request, Clock::now());
}

Task<bool> Calls::spend_line_cost(std::int64_t lines, Connection& client) const {
  const WriteOptions& writes = world_.core_writes;
  const Instant began = BootClock::now();
  while (!writes.roll_back || !client.has_ended()) {
    const Duration left = began + writes.line_cost * lines - BootClock::now();
    if (left <= 0s) co_return true;
    co_await sleep_for(std::min(hold_step, left));
  }
  co_return false;
}

Task<Response> Calls::handle_pinboard(const Request& request) {
  if (!request.match("POST", "/registry/register"))
    co_return world_.pinboard.handle(request, BootClock::now());

  auto call = world_.pinboard.begin_registration(request);
  if (!call) co_return call.error();
  const auto answer = co_await probe(*call);
  if (!answer || !call->is_proved_by(*answer)) {
    say(format("the challenge probe of {} failed: {}", call->advertise_url.text(),
               answer ? format("it answered {} {}", answer->status, excerpt(answer->body))
                      : answer.error().message));
  }
  co_return world_.pinboard.finish_registration(
      std::move(*call), answer ? std::optional(*answer) : std::nullopt, BootClock::now());
}

std::string Calls::client_id_in(const Request& request) const {
  const Session* session = world_.pinboard.find_session(text_member(request.body, "sessionId"));
  return session ? session->worker.client_id : text_member(request.body, "clientId");
}

void Calls::count_beats_in_flight(const Request& beat) {
  const auto others = std::ranges::count_if(open_beats_, [&](const OpenBeat& open) {
    return !open.client->has_ended() &&
           text_member(open.request->body, "workerName") == text_member(beat.body, "workerName");
  });
  world_.max_beats_in_flight = std::max(world_.max_beats_in_flight, others + 1);
}

}  // namespace pillion::sandbox
