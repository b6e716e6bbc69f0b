#include "control/api.hpp"

#include <algorithm>
#include <csignal>

#include "base/text.hpp"
#include "control/metrics.hpp"
#include "control/report.hpp"

namespace pillion::control {
namespace {

constexpr std::string_view plain_text = "text/plain; charset=utf-8";

void respond_with(http::ServerRequest& call, const Result<std::string>& result) {
  call.respond(result ? 200 : 409, plain_text, (result ? *result : result.error().message) + '\n');
}

}  // namespace

class Api::Target {
 public:
  explicit Target(std::string_view text)
      : path_(text.substr(0, text.find('?'))), query_(text.substr(std::min(path_.size() + 1, text.size()))) {}

  std::string_view path() const { return path_; }

  std::string parameter(std::string_view name) const {
    const std::string prefix = format("{}=", name);
    for (const std::string_view pair : split(query_, '&')) {
      if (!pair.starts_with(prefix)) continue;
      std::string value(pair.substr(prefix.size()));
      std::ranges::replace(value, '+', ' ');
      return percent_decode(value).value_or("");
    }
    return {};
  }

 private:
  std::string_view path_;
  std::string_view query_;
};

Api::Api(os::Loop& loop, Supervisor& supervisor)
    : loop_(loop), supervisor_(supervisor), commands_(loop, supervisor) {}

void Api::serve_control(Fd listener) {
  if (control_.size() == 4) control_.erase(control_.begin());
  control_.push_back(std::make_unique<http::Server>(loop_, std::move(listener),
                                                    [this](const Call& call) { answer_control(call); }));
}

void Api::serve_admin(Fd listener) {
  admin_ = std::make_unique<http::Server>(
      loop_, std::move(listener), [this](const Call& call) { answer_monitor(call, Target(call->target())); });
}

void Api::answer_monitor(const Call& call, const Target& target) const {
  if (call->method() != "GET" && call->method() != "HEAD")
    return call->respond(405, plain_text, "read-only\n");
  if (target.path() == "/livez") return call->respond(200, plain_text, "ok\n");
  if (target.path() == "/readyz") {
    const Result<> ready = readiness(supervisor_);
    return call->respond(ready ? 200 : 503, plain_text, ready ? "ok\n" : ready.error().message + '\n');
  }
  if (target.path() == "/metrics") {
    return call->respond(200, "text/plain; version=0.0.4; charset=utf-8", metrics(supervisor_));
  }
  call->respond(404, plain_text, "try /livez, /readyz or /metrics\n");
}

void Api::answer_control(const Call& call) {
  const Target target(call->target());
  if (call->method() == "POST") return run_command(call, target);
  if (target.path() == "/status")
    return call->respond(200, "application/json", status_json(supervisor_, loop_.now()));
  if (target.path() == "/file") return call->respond(200, plain_text, supervisor_.config.file);
  if (target.path() == "/logs") return stream_logs(call, target);
  answer_monitor(call, target);
}

void Api::run_command(const Call& call, const Target& target) {
  const Commands::Answer answer = [call](const Result<std::string>& result) { respond_with(*call, result); };
  const std::string_view path = target.path();
  if (path == "/reload") return commands_.reload(answer);
  if (path == "/drain") return commands_.drain(answer);

  const auto process = named_process(target);
  if (!process) return answer(std::unexpected(process.error()));
  if (path == "/start" && target.parameter("wait") == "true") return commands_.run_to_end(**process, answer);
  if (path == "/start") return commands_.start(**process, answer);
  if (path == "/stop") return commands_.stop(**process, answer);
  if (path == "/restart") return commands_.restart(**process, answer);
  const int number = parse_integer<int>(target.parameter("number")).value_or(0);
  if (path == "/signal" && number > 0 && number < NSIG) return Commands::signal(**process, number, answer);
  call->respond(404, plain_text, "no such command\n");
}

void Api::stream_logs(const Call& call, const Target& target) const {
  logs::Query query{.last = parse_integer<std::uint64_t>(target.parameter("lines")),
                    .follow = target.parameter("follow") == "true"};
  if (const std::string name = target.parameter("name"); !name.empty()) query.names.push_back(name);
  auto browser = supervisor_.logs.browse(std::move(query), [weak = std::weak_ptr(call)] {
    if (const Call held = weak.lock()) held->resume();
  });
  if (!browser) return respond_with(*call, std::unexpected(browser.error()));
  call->stream(plain_text, [lines = std::shared_ptr(std::move(*browser))] { return lines->pull(); });
}

Result<supervise::Process*> Api::named_process(const Target& target) const {
  const std::string name = target.parameter("name");
  if (supervise::Process* process = supervisor_.find(name)) return process;
  std::vector<std::string> names;
  for (const supervise::Process* process : supervisor_.processes()) names.push_back(process->spec().name);
  return fail("there is no process \"{}\"; there are: {}", excerpt(name), excerpt(join(names, ", "), 400));
}

}  // namespace pillion::control
