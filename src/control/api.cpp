#include "control/api.hpp"

#include <algorithm>
#include <csignal>

#include "base/text.hpp"
#include "config/copy_name.hpp"
#include "control/report.hpp"
#include "logs/browser.hpp"

namespace pillion::control {
namespace {

constexpr std::string_view plain_text = "text/plain; charset=utf-8";

void respond_with(http::ServerRequest& call, const Result<std::string>& result) {
  call.respond(result ? 200 : 409, plain_text, (result ? *result : result.error().message) + '\n');
}

std::string_view path_of(const http::ServerRequest& call) {
  const std::string_view target = call.target();
  return target.substr(0, target.find('?'));
}

/// From the query. Empty if it is missing or malformed.
std::string parameter(const http::ServerRequest& call, std::string_view name) {
  const std::string_view target = call.target();
  const std::string prefix = format("{}=", name);
  for (const std::string_view pair :
       split(target.substr(std::min(path_of(call).size() + 1, target.size())), '&')) {
    if (!pair.starts_with(prefix)) continue;
    std::string value(pair.substr(prefix.size()));
    std::ranges::replace(value, '+', ' ');
    return percent_decode(value).value_or("");
  }
  return {};
}

Result<Target> target_named(const Supervisor& supervisor, const std::string& name) {
  if (supervise::Process* whole = supervisor.find(name)) return Target{*whole};
  const auto copy = config::CopyName::parse(name);
  supervise::Process* process = copy ? supervisor.find(copy->process) : nullptr;
  if (process && !process->spec().is_per_id()) {
    const unsigned count = process->status().copies;
    if (copy->number > count)
      return fail("there is no {}: {} has {}", name, copy->process, copies_counted(count));
    return Target{*process, count == 1 ? 0 : copy->number};
  }
  std::vector<std::string> names;
  for (const supervise::Process* other : supervisor.processes()) names.push_back(other->spec().name);
  return fail("there is no process \"{}\"; there are: {}", excerpt(name), excerpt(join(names, ", "), 400));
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
  if (path_of(*call) == "/status")
    return call->respond(200, "application/json", status_json(supervisor_, loop_.now()));
  if (path_of(*call) == "/file") return call->respond(200, plain_text, supervisor_.config.file);
  if (path_of(*call) == "/logs") return stream_logs(call);
  answer_monitor(call);
}

void Api::run_command(const Call& call) {
  const Commands::Answer answer = [call](const Result<std::string>& result) { respond_with(*call, result); };
  const std::string_view path = path_of(*call);
  if (path == "/reload") return commands_.reload(answer);
  if (path == "/drain") return commands_.drain(answer);

  const auto target = target_named(supervisor_, parameter(*call, "name"));
  if (!target) return answer(std::unexpected(target.error()));
  if (path == "/start" && parameter(*call, "wait") == "true") return commands_.run_to_end(*target, answer);
  if (path == "/start") return commands_.start(*target, answer);
  if (path == "/stop") return commands_.stop(*target, answer);
  if (path == "/restart") return commands_.restart(*target, answer);
  const auto count = parse_integer<unsigned>(parameter(*call, "count"));
  if (path == "/scale" && count) return commands_.scale(*target, *count, answer);
  const int number = parse_integer<int>(parameter(*call, "number")).value_or(0);
  if (path == "/signal" && number > 0 && number < NSIG) return Commands::signal(*target, number, answer);
  call->respond(404, plain_text, "no such command\n");
}

void Api::stream_logs(const Call& call) const {
  logs::Query query{.last = parse_integer<std::uint64_t>(parameter(*call, "lines")),
                    .follow = parameter(*call, "follow") == "true"};
  if (const std::string name = parameter(*call, "name"); !name.empty()) query.names.push_back(name);
  auto browser =
      logs::Browser::open(supervisor_.logs.store(), std::move(query), [weak = std::weak_ptr(call)] {
        if (const Call held = weak.lock()) held->resume();
      });
  if (!browser) return respond_with(*call, std::unexpected(browser.error()));
  call->stream(plain_text, [lines = std::shared_ptr(std::move(*browser))] { return lines->pull(); });
}

}  // namespace pillion::control
