#include "base/json.hpp"
#include "base/text.hpp"
#include "sandbox/world.hpp"

namespace pillion::sandbox {
namespace {

void write_endpoint_fields(json::Writer& out, const Endpoint& endpoint) {
  out.field("url", endpoint.url).field("downSince", endpoint.down_since.transform(format_timestamp));
}

void write_process(json::Writer& out, const CoreProcess& process) {
  write_process_fields(out.begin_object(), process);
  out.field("lastReport", format_timestamp(process.last_report));
  out.key("executions").begin_array();
  for (const Execution& execution : process.executions) {
    if (!execution.run_id) continue;
    // The run id is text here, because JavaScript would round the number.
    out.begin_object().field("id", execution.id).field("runId", std::to_string(*execution.run_id));
    out.field("state", word_for(execution.state)).field("active", execution.active);
    out.field("lines", execution.logs.size()).end_object();
  }
  out.end_array().end_object();
}

void write_core(json::Writer& out, const World& world, WallTime now) {
  const CoreModel::LogCounts& counts = world.core.log_counts;
  write_endpoint_fields(out.begin_object(), world.core_endpoint);
  out.field("maxBeatsInFlight", world.max_beats_in_flight);
  out.key("lines").begin_object().field("stored", counts.stored).field("repeated", counts.repeated);
  out.field("conflicting", counts.conflicting).field("skipped", counts.skipped).end_object();
  out.key("workers").begin_array();
  for (const auto& [name, worker] : world.core.database.workers) {
    out.begin_object().field("name", name).field("host", worker.host).field("active", worker.active(now));
    out.field("lastBeat", format_timestamp(worker.last_beat)).key("processes").begin_array();
    for (const auto& [process_name, process] : worker.processes) write_process(out, process);
    out.end_array().end_object();
  }
  out.end_array().end_object();
}

void write_session(json::Writer& out, const PinboardModel& pinboard, const Session& session, Instant now,
                   WallTime wall_time) {
  const Registration& worker = session.worker;
  out.begin_object()
      .field("id", session.id)
      .field("clientId", worker.client_id)
      .field("secret", worker.secret);
  out.field("advertiseUrl", worker.advertise_url.text()).array_field("namespaces", worker.namespaces);
  out.field("hostname", worker.hostname)
      .field("headroom", worker.headroom)
      .field("draining", worker.draining);
  out.field("drained", pinboard.is_drained(session)).field("superseded", pinboard.is_superseded(session));
  out.field("replaced", session.replaced)
      .field("alive", session.alive(now))
      .field("renewals", session.renewals);
  out.field("lastRenewal", format_timestamp(wall_time - (now - session.renewed)));
  out.field("overdue", session.overdue(now)).end_object();
}

void write_pinboard(json::Writer& out, const World& world, Instant now, WallTime wall_time) {
  write_endpoint_fields(out.begin_object(), world.pinboard_endpoint);
  out.key("sessions").begin_array();
  for (const Session& session : world.pinboard.sessions())
    write_session(out, world.pinboard, session, now, wall_time);
  out.end_array().key("placements").begin_array();
  for (const auto& [key, session] : world.pinboard.placements(now)) {
    out.begin_object().field("env", key.env).field("namespace", key.ns).field("id", printable(key.id));
    out.field("sessionId", session->id).field("clientId", session->worker.client_id).end_object();
  }
  out.end_array().end_object();
}

}  // namespace

std::string state_json(const World& world, Instant now, WallTime wall_time) {
  json::Writer out;
  out.begin_object().field("started", format_timestamp(world.started));
  write_core(out.key("core"), world, wall_time);
  write_pinboard(out.key("pinboard"), world, now, wall_time);
  return out.end_object().take();
}

}  // namespace pillion::sandbox
