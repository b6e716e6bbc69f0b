#include "control/api.hpp"

#include <algorithm>
#include <csignal>

#include "base/codec.hpp"
#include "base/text.hpp"
#include "control/in_order.hpp"
#include "control/report.hpp"
#include "control/surroundings.hpp"
#include "logs/browser.hpp"

namespace pillion::control {
namespace {

constexpr std::string_view plain_text = "text/plain; charset=utf-8";
constexpr std::string_view json_type = "application/json";

void respond_with(http::ServerRequest& call, const Result<std::string>& result) {
  call.respond(result ? 200 : 409, plain_text, (result ? *result : result.error().message) + '\n');
}

std::string_view path_of(const http::ServerRequest& call) {
  const std::string_view target = call.target();
  return target.substr(0, target.find('?'));
}

/// Each value that the query has for this name. One that is malformed is empty.
std::vector<std::string> parameters(const http::ServerRequest& call, std::string_view name) {
  const std::string_view target = call.target();
  const std::string prefix = format("{}=", name);
  std::vector<std::string> values;
  for (const std::string_view pair :
       split(target.substr(std::min(path_of(call).size() + 1, target.size())), '&')) {
    if (!pair.starts_with(prefix)) continue;
    std::string value(pair.substr(prefix.size()));
    std::ranges::replace(value, '+', ' ');
    values.push_back(percent_decode(value).value_or(""));
  }
  return values;
}

/// Empty if it is missing.
std::string parameter(const http::ServerRequest& call, std::string_view name) {
  const std::vector<std::string> values = parameters(call, name);
  return values.empty() ? "" : values.front();
}

Result<Targets> targets_of(const http::ServerRequest& call, const Supervisor& supervisor, Verb verb) {
  if (parameter(call, "all") == "true") return all_targets(supervisor, verb);
  const std::vector<std::string> names = parameters(call, "name");
  if (names.empty()) return fail("name a process");
  return targets_named(supervisor, names, verb);
}

}  // namespace

Api::Api(os::Loop& loop, Supervisor& supervisor)
    : loop_(loop), supervisor_(supervisor), commands_(loop, supervisor) {}

void Api::serve_control(Fd listener) {
  if (control_.size() == 4) control_.erase(control_.begin());
  control_.push_back(std::make_unique<http::Server>(loop_, std::move(listener),
                                                    [this](const Call& call) { answer_control(call); }));
}

void Api::serve_admin(Fd listener) {
  admin_ = std::make_unique<http::Server>(loop_, std::move(listener),
                                          [this](const Call& call) { answer_monitor(call); });
}

void Api::answer_monitor(const Call& call) const {
  if (call->method() != "GET" && call->method() != "HEAD")
    return call->respond(405, plain_text, "read-only\n");
  if (path_of(*call) == "/livez") return call->respond(200, plain_text, "ok\n");
  if (path_of(*call) == "/readyz") {
    const Result<> ready = readiness(supervisor_);
    return call->respond(ready ? 200 : 503, plain_text, ready ? "ok\n" : ready.error().message + '\n');
  }
  if (path_of(*call) == "/metrics") {
    return call->respond(200, "text/plain; version=0.0.4; charset=utf-8", metrics(supervisor_));
  }
  call->respond(404, plain_text, "try /livez, /readyz or /metrics\n");
}

void Api::answer_control(const Call& call) {
  if (call->method() == "POST") return run_command(call);
  if (path_of(*call) == "/status") return answer_status(call);
  if (path_of(*call) == "/env-files") return answer_env_files(call);
  if (path_of(*call) == "/surroundings") return answer_surroundings(call);
  if (path_of(*call) == "/file") return call->respond(200, plain_text, supervisor_.config.file);
  if (path_of(*call) == "/logs") return stream_logs(call);
  answer_monitor(call);
}

void Api::answer_status(const Call& call) const {
  StatusRequest request{
      .usage_from = parse_integer<std::size_t>(parameter(*call, "usage_from")).value_or(0),
      .usage_end = parse_integer<std::size_t>(parameter(*call, "usage_end")).value_or(SIZE_MAX)};
  if (parameter(*call, "all") == "true" || !parameters(*call, "name").empty()) {
    auto targets = targets_of(*call, supervisor_, Verb::status);
    if (!targets) return respond_with(*call, std::unexpected(targets.error()));
    request.targets.emplace(std::move(*targets));
  }
  call->respond(200, json_type, status_json(supervisor_, loop_.now(), request));
}

void Api::answer_env_files(const Call& call) const {
  const auto targets = targets_of(*call, supervisor_, Verb::status);
  targets ? call->respond(200, json_type, env_files_json(supervisor_, *targets))
          : respond_with(*call, std::unexpected(targets.error()));
}

void Api::answer_surroundings(const Call& call) const {
  if (supervisor_.config.mode == config::Mode::sidecar)
    return respond_with(
        *call,
        fail("a sidecar does not know its processes' variables; run the command in the app's container"));
  const auto target = target_named(supervisor_, parameter(*call, "name"));
  if (!target) return respond_with(*call, std::unexpected(target.error()));
  const unsigned copy = std::max(target->copy, 1U);
  std::uint16_t port = 0;
  for (const supervise::ReplicaStatus* one : target->process.copies()) {
    if (one->copy == copy && !one->standby) port = one->port;
  }
  call->respond(200, json_type,
                json::encode(surroundings_of(supervisor_.config, target->process.latest_spec(), copy, port)));
}

void Api::run_command(const Call& call) {
  const Commands::Answer answer = [call](const Result<std::string>& result) { respond_with(*call, result); };
  const std::string_view path = path_of(*call);
  if (path == "/reload") return commands_.reload(answer);
  if (path == "/drain") return commands_.drain(answer);
  if (path == "/down") return supervisor_.shut_down();

  if (const auto count = parse_integer<unsigned>(parameter(*call, "count")); path == "/scale" && count) {
    const auto target = target_named(supervisor_, parameter(*call, "name"));
    return target ? commands_.scale(*target, *count, answer) : answer(std::unexpected(target.error()));
  }

  const auto verb = value_named<Verb>(path.substr(std::min<std::size_t>(path.size(), 1)));
  const int number = parse_integer<int>(parameter(*call, "number")).value_or(0);
  if (!verb || verb == Verb::status || (verb == Verb::signal && (number <= 0 || number >= NSIG)))
    return call->respond(404, plain_text, "no such command\n");
  const auto targets = targets_of(*call, supervisor_, *verb);
  if (!targets) return answer(std::unexpected(targets.error()));
  const bool waits = parameter(*call, "wait") == "true";
  const auto command = [this, verb, number, waits](const Target& target, bool is_awaited,
                                                   const Commands::Answer& done) {
    if (verb == Verb::stop) return commands_.stop(target, done);
    if (verb == Verb::signal) return Commands::signal(target, number, done);
    if (verb == Verb::start) return commands_.start(target, waits ? commands_.at_end_of(target, done) : done);
    commands_.restart(
        target, is_awaited && target.process.spec().is_job() ? commands_.at_end_of(target, done) : done);
  };
  command_in_order(supervisor_, *verb, *targets, command, answer);
}

void Api::stream_logs(const Call& call) const {
  logs::Query query{
      .names = parameters(*call, "name"),
      .last = parse_integer<std::uint64_t>(parameter(*call, "lines")),
      .follow = parameter(*call, "follow") == "true",
      .json = parameter(*call, "json") == "true",
      .conditions = {parameter(*call, "since"), parameter(*call, "until"), parameter(*call, "grep"),
                     logs::level_named(parameter(*call, "level")).value_or(logs::Level::trace)}};
  std::erase(query.names, "");
  auto browser =
      logs::Browser::open(supervisor_.logs.store(), std::move(query), [weak = std::weak_ptr(call)] {
        if (const Call held = weak.lock()) held->resume();
      });
  if (!browser) return respond_with(*call, std::unexpected(browser.error()));
  call->stream(plain_text, [lines = std::shared_ptr(std::move(*browser))] { return lines->pull(); });
}

}  // namespace pillion::control
