#include <algorithm>

#include "base/text.hpp"
#include "sandbox/model/core.hpp"
#include "sandbox/model/fields.hpp"

namespace pillion::sandbox {
namespace {

constexpr auto login_lifetime = 12h;
constexpr std::int64_t default_log_page = 1000;

std::optional<Beat::Process> read_process(const Fields& fields) {
  const std::string name = fields.text("name").value_or("");
  const std::string type = fields.text("type").value_or("");
  const auto state = state_named(fields.text("currentState").value_or(""));
  const std::int64_t ack_token = fields.integer("ackToken").value_or(0);
  fields.integer("runId");  // Core checks its type and ignores its value.
  if (trim(name).empty() || (type != "endless" && type != "progressive") || !state) return std::nullopt;
  return Beat::Process{name, type, *state, ack_token};
}

Beat::Log read_log(const Fields& fields) {
  return {.process_name = fields.text("processName").value_or(""),
          .run_id = fields.integer("runId").value_or(0),
          .line = {.sequence = fields.integer("sequence").value_or(0),
                   .timestamp = fields.text("timestamp").value_or(""),
                   .source = fields.text("source").value_or(""),
                   .level = fields.text("level").value_or(""),
                   .message = fields.text("message").value_or("")}};
}

void write_command_fields(json::Writer& out, const CoreProcess& process) {
  out.field("name", process.name).field("type", process.type);
  out.field("currentState", word_for(process.latest().state));
  out.field("desiredState", word_for(process.latest().desired));
  out.field("desiredToken", process.desired_token).field("ackToken", process.ack_token);
  if (process.run_id) out.field("runId", *process.run_id);
}

Response list_processes(const CoreModel::Database& database) {
  json::Writer out;
  out.begin_object().key("processes").begin_array();
  for (const auto& [worker_name, worker] : database.workers) {
    for (const auto& [name, process] : worker.processes) {
      write_process_fields(out.begin_object(), process);
      out.end_object();
    }
  }
  return json_response(out.end_array().end_object().take());
}

Response console_page() {
  return {200,
          {{"Content-Type", "text/html; charset=utf-8"}},
          "<!doctype html><title>Core</title><p>Like Core, the sandbox answers every path outside /api/ with "
          "HTML."};
}

}  // namespace

std::expected<Beat, Response> parse_beat(std::string_view body) {
  const auto refuse = [](int status, std::string_view why) {
    return std::unexpected(text_response(status, why));
  };
  const auto document = json::parse(body);
  if (!document) return refuse(400, document.error().message);

  bool valid = true;
  const Fields fields(*document, valid);
  Beat beat{.worker_name = fields.text("workerName").value_or(""),
            .host = fields.text("host").value_or(""),
            .interval_seconds = fields.integer("heartbeatInterval").value_or(0)};
  fields.text("framework");
  for (const json::Value& item : fields.array("processes")) {
    if (auto process = read_process(Fields(item, valid))) beat.processes.push_back(std::move(*process));
  }
  beat.logs.reserve(fields.array("logs").size());
  for (const json::Value& item : fields.array("logs")) beat.logs.push_back(read_log(Fields(item, valid)));

  if (!valid) return refuse(400, "a field has the wrong type");
  if (beat.interval_seconds <= 0) return refuse(400, "heartbeatInterval must be positive");
  if (beat.processes.empty() && !fields.array("processes").empty()) return refuse(400, "no readable process");
  if (trim(beat.worker_name).empty()) return refuse(500, "workerName is empty");
  if (std::ranges::any_of(beat.processes, [](const auto& process) { return process.ack_token < 0; })) {
    return refuse(500, "ackToken is negative");
  }
  return beat;
}

void write_process_fields(json::Writer& out, const CoreProcess& process) {
  out.field("id", process.id).field("workerName", process.worker_name);
  write_command_fields(out, process);
}

Response logs_response(const Execution& execution, std::int64_t after, std::int64_t limit) {
  json::Writer out;
  out.begin_object().field("executionId", execution.id).key("logs").begin_array();
  for (const LogLine& line : execution.logs.read(after, std::max<std::int64_t>(limit, 0))) {
    out.begin_object().field("sequence", line.sequence).field("timestamp", line.timestamp);
    out.field("source", line.source).field("level", line.level).field("message", line.message).end_object();
  }
  return json_response(out.end_array().end_object().take());
}

Response CoreModel::handle(const Request& request, WallTime now) {
  if (request.target.starts_with("//")) {
    const std::size_t first = std::min(request.target.find_first_not_of('/'), request.target.size());
    return {301, {{"Location", request.target.substr(first - 1)}}};
  }
  if (!request.path().starts_with("/api/")) return console_page();
  if (request.match("GET", "/api/health")) return json_response(R"({"Status":"ok"})");
  if (request.match("POST", "/api/v1/workers/heartbeat")) return handle_beat(request, now);
  if (request.match("POST", "/api/auth/login")) return handle_login(request, now);
  return handle_operator(request, now);
}

std::optional<std::int64_t> CoreModel::lines_under_lock(const Request& request, WallTime now) const {
  if (request.match("PUT", "/api/processes/*/desired-state") && !check_operator(request, now)) return 0;
  if (!request.match("POST", "/api/v1/workers/heartbeat") || request.bearer_token() != options.token)
    return std::nullopt;
  const auto parsed = parse_beat(request.body);
  if (!parsed) return std::nullopt;
  return std::ssize(parsed->logs);
}

Response CoreModel::handle_beat(const Request& request, WallTime now) {
  if (request.bearer_token() != options.token) return text_response(401, "unauthorized");
  const auto parsed = parse_beat(request.body);
  if (!parsed) return parsed.error();

  json::Writer out;
  out.begin_object().key("processes").begin_array();
  for (const auto& [name, process] : beat(*parsed, now).processes) {
    write_command_fields(out.begin_object(), process);
    out.end_object();
  }
  return json_response(out.end_array().end_object().take());
}

Response CoreModel::handle_login(const Request& request, WallTime now) {
  Response response = json_response(
      json::Writer().begin_object().field("username", options.operator_user).end_object().take());
  if (!options.operator_auth) return response;

  const auto body = json::parse(request.body);
  if (!body) return text_response(400, body.error().message);
  if (json::string_at(*body, "username") != options.operator_user ||
      json::string_at(*body, "password") != options.operator_password) {
    return text_response(401, "invalid credentials");
  }
  std::erase_if(database.logins, [&](const auto& login) { return login.second.expires <= now; });
  const auto& [session, login] =
      *database.logins.emplace(tokens_.next(), Login{tokens_.next(), now + login_lifetime}).first;

  const std::string attributes = format("Path=/; Max-Age={}; SameSite=Strict", login_lifetime / 1s);
  response.headers.emplace_back("Set-Cookie",
                                format("synapsys_session={}; {}; HttpOnly", session, attributes));
  response.headers.emplace_back("Set-Cookie", format("synapsys_csrf={}; {}", login.csrf, attributes));
  return response;
}

std::optional<Response> CoreModel::check_operator(const Request& request, WallTime now) const {
  if (!options.operator_auth) return std::nullopt;
  const auto login = database.logins.find(request.cookie("synapsys_session"));
  if (login == database.logins.end() || login->second.expires <= now)
    return text_response(401, "unauthorized");

  const std::string& csrf = login->second.csrf;
  if (request.method == "PUT" &&
      (request.cookie("synapsys_csrf") != csrf || header(request.headers, "X-CSRF-Token") != csrf)) {
    return text_response(403, "the CSRF token is missing or wrong");
  }
  return std::nullopt;
}

Response CoreModel::handle_operator(const Request& request, WallTime now) {
  if (auto refused = check_operator(request, now)) return std::move(*refused);

  if (request.match("GET", "/api/processes")) return list_processes(database);
  if (request.match("GET", "/api/state")) return handle_state(request);
  if (const auto id = request.match("PUT", "/api/processes/*/desired-state")) {
    return handle_command(request, *id, now);
  }
  if (const auto id = request.match("GET", "/api/executions/*/logs")) {
    if (const Execution* execution = execution_with_id(parse_integer<std::int64_t>(*id).value_or(0))) {
      return logs_response(*execution, request.query_integer("after", 0),
                           request.query_integer("limit", default_log_page));
    }
  }
  return text_response(404, "not found");
}

Response CoreModel::handle_command(const Request& request, std::string_view process_id, WallTime now) {
  const CoreProcess* process = process_with_id(parse_integer<std::int64_t>(process_id).value_or(0));
  if (!process) return text_response(404, "no such process");
  const auto body = json::parse(request.body);
  const auto desired = body ? json::string_at(*body, "desiredState") : std::nullopt;
  if (desired == "running") {
    start(process->worker_name, process->name, now);
  } else if (desired == "stopping") {
    stop(process->worker_name, process->name);
  } else {
    return text_response(400, "desiredState must be running or stopping");
  }
  return {204};
}

}  // namespace pillion::sandbox
