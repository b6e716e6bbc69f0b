#include "base/text.hpp"
#include "sandbox/control_body.hpp"
#include "sandbox/log_page.hpp"
#include "sandbox/page_files.hpp"
#include "sandbox/world.hpp"

namespace pillion::sandbox {
namespace {

Response bad_request(const Error& error) { return error_response(400, error.message); }

Response done_if(bool found) { return found ? Response{204} : error_response(404, "not found"); }

std::int64_t id_in(std::string_view segment) { return parse_integer<std::int64_t>(segment).value_or(0); }

/// A page of another origin gives itself away by its Origin, or by its Host once it has pointed its name
/// here.
bool is_from_elsewhere(const Request& request) {
  const std::string_view host = header(request.headers, "Host");
  const std::string_view origin = header(request.headers, "Origin");
  const std::string name = parse_host_port(host, 80).value_or(HostPort{}).host;
  return (name != "127.0.0.1" && name != "localhost") ||
         (!origin.empty() && origin != format("http://{}", host));
}

std::string_view media_type(std::string_view path) {
  if (path.ends_with(".js")) return "text/javascript";
  return path.ends_with(".css") ? "text/css" : "text/html";
}

Response page_file(const PageFile& file) {
  return {200,
          {{"Content-Type", format("{}; charset=utf-8", media_type(file.path))},
           {"Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'"},
           {"Cache-Control", "no-cache"}},
          std::string(file.content)};
}

Response change_settings(World& world, std::string_view body) {
  ControlBody fields(body, {"coreToken", "operatorPassword", "operatorAuth", "lineCost", "rollBack", "lease",
                            "hostnameAware", "serving", "renewalEndpoint"});
  CoreModel::Options core = world.core.options;
  core.token = fields.text("coreToken").value_or(core.token);
  core.operator_password = fields.text("operatorPassword").value_or(core.operator_password);
  core.operator_auth = fields.flag("operatorAuth").value_or(core.operator_auth);
  WriteOptions writes = world.core_writes;
  writes.line_cost = fields.seconds("lineCost").value_or(writes.line_cost);
  writes.roll_back = fields.flag("rollBack").value_or(writes.roll_back);
  PinboardModel::Options pinboard = world.pinboard.options;
  pinboard.lease = fields.seconds("lease").value_or(pinboard.lease);
  pinboard.hostname_aware = fields.flag("hostnameAware").value_or(pinboard.hostname_aware);
  pinboard.serving = fields.flag("serving").value_or(pinboard.serving);
  pinboard.renewal_endpoint = fields.flag("renewalEndpoint").value_or(pinboard.renewal_endpoint);
  if (auto checked = fields.check(); !checked) return bad_request(checked.error());
  if (writes.line_cost > WriteOptions::highest_line_cost)
    return bad_request({"lineCost must be 1 second or less"});
  world.core.options = core;
  world.core_writes = writes;
  world.pinboard.options = pinboard;
  return Response{204};
}

Response put_principal(PinboardModel& pinboard, std::string token, std::string_view body) {
  const ControlBody fields(
      body, {"account", "workerScope", "namespaces", "backendHosts", "ports", "hostnames", "envs"});
  const auto list = [&](std::string_view key) {
    return fields.texts(key).value_or(std::vector<std::string>());
  };
  Principal principal{.account = fields.text("account").value_or(Principal{}.account),
                      .worker_scope = fields.flag("workerScope").value_or(true),
                      .namespaces = list("namespaces"),
                      .backend_hosts = list("backendHosts"),
                      .hostnames = list("hostnames"),
                      .envs = list("envs")};
  for (const json::Value& port : fields.array("ports")) {
    if (!port.IsUint() || port.GetUint() > 65535) return bad_request({"ports must be numbers up to 65535"});
    principal.ports.push_back(static_cast<std::uint16_t>(port.GetUint()));
  }
  if (auto checked = fields.check(); !checked) return bad_request(checked.error());
  pinboard.options.principals[std::move(token)] = principal;
  return Response{204};
}

Response put_drain(PinboardModel& pinboard, const std::string& client_id, std::string_view body,
                   Instant now) {
  ControlBody fields(body, {"deadline"});
  const auto deadline = fields.seconds("deadline");
  if (auto checked = fields.check(); !checked) return bad_request(checked.error());
  pinboard.drain(client_id, deadline ? std::optional(now + *deadline) : std::nullopt);
  return Response{204};
}

Response add_fault(Faults& faults, std::string_view body) {
  auto fault = parse_fault(body);
  if (!fault) return bad_request(fault.error());
  return json_response(format(R"({{"id":{}}})", faults.add(std::move(*fault))));
}

Response set_outage(World& world, std::string_view name, bool outage, WallTime now) {
  const auto service = service_named(name);
  if (!service) return done_if(false);
  Endpoint& endpoint = world.endpoint(*service);
  if (auto changed = endpoint.set_up(!outage); !changed) return bad_request(changed.error());
  endpoint.down_since = outage ? std::optional(endpoint.down_since.value_or(now)) : std::nullopt;
  return Response{204};
}

Response read_logs(const Execution* execution, const Request& request) {
  if (!execution) return done_if(false);
  const std::int64_t tail = request.query_integer("tail", std::numeric_limits<std::int64_t>::max());
  const std::int64_t after = std::max(request.query_integer("after", 0), execution->logs.before_last(tail));
  return logs_response(*execution, after, request.query_integer("limit", tail));
}

std::optional<Response> route_core(World& world, const Request& request, WallTime now) {
  CoreModel& core = world.core;
  if (const auto id = request.match("GET", "/api/executions/*/logs")) {
    return read_logs(core.execution_with_id(id_in(*id)), request);
  }
  if (const auto id = request.match("GET", "/api/runs/*/lines")) {
    const Execution* run = core.execution_of_run(id_in(*id));
    return run ? json_response(log_page_json(run->logs, request)) : done_if(false);
  }
  if (const auto id = request.match("POST", "/api/processes/*/start")) {
    const CoreProcess* process = core.process_with_id(id_in(*id));
    if (!process) return done_if(false);
    return json_response(
        format(R"({{"runId":"{}"}})", *core.start(process->worker_name, process->name, now)));
  }
  if (const auto id = request.match("POST", "/api/processes/*/stop")) {
    const CoreProcess* process = core.process_with_id(id_in(*id));
    return done_if(process != nullptr && core.stop(process->worker_name, process->name));
  }
  if (request.match("POST", "/api/core/backup")) {
    world.core_backup = core.database;
  } else if (request.match("POST", "/api/core/restore")) {
    core.database = world.core_backup;
  } else if (request.match("POST", "/api/core/reset")) {
    core.database = {};
  } else {
    return std::nullopt;
  }
  return Response{204};
}

std::optional<Response> route_pinboard(PinboardModel& pinboard, const Request& request, Instant now) {
  const auto decoded = [](std::string_view segment) { return percent_decode(segment).value_or(""); };
  if (const auto id = request.match("POST", "/api/sessions/*/expire"))
    return done_if(pinboard.expire(*id, now));
  if (const auto client = request.match("PUT", "/api/drains/*")) {
    return put_drain(pinboard, decoded(*client), request.body, now);
  }
  if (const auto client = request.match("DELETE", "/api/drains/*")) {
    pinboard.undrain(decoded(*client));
    return Response{204};
  }
  if (const auto token = request.match("PUT", "/api/tokens/*")) {
    return put_principal(pinboard, decoded(*token), request.body);
  }
  if (const auto token = request.match("DELETE", "/api/tokens/*")) {
    return done_if(pinboard.options.principals.erase(decoded(*token)) > 0);
  }
  return std::nullopt;
}

std::optional<Response> route_faults(World& world, const Request& request, WallTime now) {
  if (request.match("POST", "/api/settings")) return change_settings(world, request.body);
  if (request.match("POST", "/api/faults")) return add_fault(world.faults, request.body);
  if (const auto id = request.match("DELETE", "/api/faults/*"))
    return done_if(world.faults.remove(id_in(*id)));
  if (request.match("DELETE", "/api/faults")) {
    world.faults.clear();
    return Response{204};
  }
  if (const auto name = request.match("PUT", "/api/outages/*")) return set_outage(world, *name, true, now);
  if (const auto name = request.match("DELETE", "/api/outages/*"))
    return set_outage(world, *name, false, now);
  return std::nullopt;
}

}  // namespace

Response handle_control(World& world, const Request& request, Instant now, WallTime wall_time) {
  if (is_from_elsewhere(request))
    return error_response(403, "the sandbox answers only its own page, at 127.0.0.1");
  for (const PageFile& file : page_files) {
    if (request.match("GET", file.path) || (file.path == "/index.html" && request.match("GET", "/")))
      return page_file(file);
  }
  if (request.match("GET", "/api/state")) return json_response(state_json(world, now, wall_time));
  if (const auto service = service_named(request.match("GET", "/api/calls/*").value_or(""))) {
    return json_response(world.endpoint(*service).calls.json_after(request.query_integer("after", 0)));
  }

  auto answer = route_core(world, request, wall_time);
  if (!answer) answer = route_pinboard(world.pinboard, request, now);
  if (!answer) answer = route_faults(world, request, wall_time);
  return std::move(answer).value_or(done_if(false));
}

}  // namespace pillion::sandbox
