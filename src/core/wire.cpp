#include "core/wire.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/json.hpp"
#include "base/json_text.hpp"
#include "base/text.hpp"

namespace pillion::core {
namespace {

Desired desired_from(std::string_view word) {
  if (word == "idle") return Desired::idle;
  if (word == "running") return Desired::running;
  return word == "stopping" ? Desired::stopping : Desired::unknown;
}

std::optional<Command> read_command(const json::Value& entry) {
  const auto name = json::string_at(entry, "name");
  const auto desired = json::string_at(entry, "desiredState");
  const auto token = json::integer_at(entry, "desiredToken");
  // Core answers 500 to a negative ack, so acking such a token would end all beats.
  if (!name || !desired || !token || *token < 0) return std::nullopt;

  Command command{std::string(*name), desired_from(*desired), Token{*token}};
  if (const json::Value* run = json::find(entry, "runId"); run && !run->IsNull()) {
    if (!run->IsInt64()) return std::nullopt;
    if (run->GetInt64() != 0) command.run = RunId{run->GetInt64()};
  }
  return command;
}

}  // namespace

std::string begin_beat(const config::Core& worker, std::span<const Report> reports) {
  json::Writer out;
  out.begin_object().field("workerName", worker.worker_name).field("framework", "unknown");
  out.field("host", worker.host);
  out.field("heartbeatInterval", std::chrono::ceil<std::chrono::seconds>(worker.heartbeat_interval).count());
  out.key("processes").begin_array();
  for (const auto& [process, snapshot] : reports) {
    out.begin_object().field("name", process->name);
    out.field("type", name_of(process->type));
    out.field("currentState", name_of(snapshot.state)).field("ackToken", std::to_underlying(snapshot.ack));
    out.field("runId", snapshot.run.transform(std::to_underlying<RunId>)).end_object();
  }
  return out.end_array().key("logs").begin_array().take();
}

void end_beat(std::string& body) {
  if (body.ends_with(',')) body.pop_back();
  body += "]}";
}

EntryFormat::EntryFormat(std::string_view process, RunId run)
    : run_(run),
      opening_(format(R"({{"processName":{},"runId":{},"sequence":)", json::Writer().value(process).take(),
                      std::to_underlying(run))) {}

void EntryFormat::append(std::string& text, Sequence sequence, const logs::Record& record,
                         logs::Level level) const {
  using json::put;
  constexpr std::size_t most_digits = 20;
  constexpr std::size_t fixed_parts = 128;
  const std::size_t start = text.size();
  const std::size_t most = opening_.size() + fixed_parts + (record.message.size() * json::longest_escape);
  text.resize_and_overwrite(start + most, [&](char* begin, std::size_t /*size*/) {
    char* out = put(begin + start, opening_);
    out = std::to_chars(out, out + most_digits, sequence).ptr;
    out = put(put(out, R"(,"timestamp":")"), record.timestamp);
    out = record.source == logs::Source::err ? put(out, R"(","source":"stderr")")
                                             : put(out, R"(","source":"stdout")");
    // Core silently skips a line with any other level.
    out = level >= logs::Level::error ? put(out, R"(,"level":"error","message":")")
                                      : put(out, R"(,"level":"info","message":")");
    return put(json::put_escaped(out, record.message), R"("},)") - begin;
  });
}

bool is_blank(std::string_view message) {
  static constexpr std::array<std::string_view, 19> wide_spaces{
      "\u0085", "\u00A0", "\u1680", "\u2000", "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006",
      "\u2007", "\u2008", "\u2009", "\u200A", "\u2028", "\u2029", "\u202F", "\u205F", "\u3000"};
  if (!message.empty() && message.front() > ' ' && message.front() <= '~') return false;
  for (message = trim(message); !message.empty();) {
    const auto* space = std::ranges::find_if(wide_spaces, [&](auto one) { return message.starts_with(one); });
    if (space == wide_spaces.end()) return false;
    message = trim(message.substr(space->size()));
  }
  return true;
}

http::Request beat_request(const config::Core& worker, std::string_view token, std::string body) {
  return {.method = "POST",
          .target = worker.url.target_with("/api/v1/workers/heartbeat"),
          .headers = {{"Authorization", format("Bearer {}", token)}},
          .body = std::move(body),
          .timeout = worker.request_timeout};
}

Result<std::vector<Command>> read_reply(const http::Outcome& outcome) {
  if (outcome && outcome->status == 401) return fail("HTTP 401: the worker token is not accepted");
  const auto body = body_of(outcome);
  if (!body) return std::unexpected(body.error());
  std::vector<Command> commands;
  const auto document = json::parse_reply(*body, "processes", [&](const json::Value& entry) {
    auto command = read_command(entry);
    if (command) commands.push_back(std::move(*command));
    return command.has_value();
  });
  if (!document && document.error().code != 0)
    return fail("the reply cannot be read: {}", document.error().message);
  if (!document || !json::array_at(*document, "processes")) {
    return fail("the reply is not Core's list of processes: \"{}\"", excerpt(*body, 60));
  }
  return commands;
}

http::Request health_request(const config::Core& worker) {
  // It runs beside the first beat, whose reply may be large too.
  return {.target = worker.url.target_with("/api/health"),
          .timeout = worker.request_timeout,
          .response_limit = std::size_t{1} << 20U};
}

Result<> read_health(const http::Outcome& outcome) {
  const auto body = body_of(outcome);
  if (!body) return std::unexpected(body.error());
  // Core answers 200 with its console's page for any path outside its API, so the status proves nothing.
  const auto document = json::parse_reply(*body);
  for (const std::string_view key : {"Status", "status"}) {  // Core's code, and its manual.
    if (document && json::string_at(*document, key) == "ok") return {};
  }
  return fail("/api/health does not say ok, but \"{}\"; the URL should be Core's root", excerpt(*body, 60));
}

Result<std::string_view> body_of(const http::Outcome& outcome) {
  if (!outcome) return fail("{}", outcome.error().message);
  if (outcome->ok()) return outcome->body;
  const int status = outcome->status;
  if (status / 100 == 3) return fail("HTTP {}: redirects are not followed, so give the final URL", status);
  if (status == 401 || trim(outcome->body).empty()) return fail("HTTP {}", status);
  return fail("HTTP {}: {}", status, excerpt(outcome->body));
}

}  // namespace pillion::core
