#include "link/messages.hpp"

#include <cstring>

#include "base/codec.hpp"

namespace pillion::supervise {

void fields(auto& io, Run& run) {
  io("stage", run.stage)("number", run.number)("serial", run.serial)("generation", run.generation);
  io("firstLine", run.first_line)("startedBy", run.started_by)("stoppedBy", run.stopped_by);
  io("unattended", run.unattended)("spawned", run.spawned)("endedWithChild", run.ended_with_child);
}

void fields(auto& io, ReplicaStatus& status) {
  io("phase", status.phase)("ready", status.ready)("pid", status.pid)("port", status.port);
  io("crashes", status.crashes)("since", status.since)("retryAt", status.retry_at);
  io("exitCode", status.exit_code)("exitSignal", status.exit_signal)("detail", status.detail);
  io("copy", status.copy)("serial", status.serial)("standby", status.standby)("stopped", status.stopped);
}

void fields(auto& io, Status& status) {
  fields(io, static_cast<ReplicaStatus&>(status));
  io("state", status.state)("intent", status.intent)("run", status.run)("ending", status.ending);
  io("child", status.child)("restarts", status.restarts)("copies", status.copies)("allReady",
                                                                                  status.all_ready);
  io("childIsComing", status.child_is_coming)("restartError", status.restart_error)("exitBy", status.exit_by);
}

void fields(auto& io, ScheduleStatus& status) {
  io("next", status.next)("nextAt", status.next_at)("skipped", status.skipped);
  io("lastSuccess", status.last_success)("lastSuccessAt", status.last_success_at);
}

}  // namespace pillion::supervise

namespace pillion::link {

void fields(auto& io, Offsets& offsets) {
  io("line", offsets.line)("run", offsets.run)("serial", offsets.serial)("child", offsets.child);
}

void fields(auto& io, Section& section) { io("name", section.name)("text", section.text); }

void fields(auto& io, Hello& hello) {
  io.kind("hello")("version", hello.version);
  if (hello.version != protocol_version) return;
  config::Process& spec = hello.spec;
  io("release", hello.release)("shimId", hello.shim_id)("offsets", hello.offsets);
  io("checkpoint", hello.checkpoint)("firstLine", hello.first_line);
  io("name", spec.name)("type", spec.type)("start", spec.start)("capture", spec.capture);
  io("namespaces", spec.namespaces)("instances", spec.instances)("stripPrefix", spec.strip_prefix);
  io("idleTimeout", spec.idle_timeout)("stopTimeout", spec.stop_timeout);
  io("port", spec.port)("replace", spec.replace)("startTimeout", spec.start_timeout);
}

void fields(auto& io, Welcome& welcome) {
  io.kind("welcome")("release", welcome.release)("offsets", welcome.offsets)("sendFrom", welcome.send_from);
  io("drainTimeout", welcome.drain_timeout)("shipsLines", welcome.ships_lines)("recalled", welcome.recalled);
}

void fields(auto& io, Keep& keep) {
  io.kind("keep")("section", keep.section)("releaseUpto", keep.release_upto)("confirm", keep.confirm);
}

void fields(auto& io, Update& it) {
  io.kind("update")("status", it.status)("answered", it.answered)("copies", it.copies)
      .if_any("schedule", it.schedule);
}
void fields(auto& io, Leaving&) { io.kind("leaving"); }
void fields(auto& io, Goodbye&) { io.kind("goodbye"); }
void fields(auto& io, Refusal& refusal) { io.kind("refusal")("reason", refusal.reason); }
void fields(auto& io, Order& order) {
  io.kind("order")("want", order.want)("by", order.by).if_any("whyUnsaved", order.why_unsaved);
}
void fields(auto& io, Restart& restart) {
  io.kind("restart")("reason", restart.reason)("copy", restart.copy);
}
void fields(auto& io, Signal& signal) { io.kind("signal")("number", signal.number)("copy", signal.copy); }
void fields(auto& io, SetStopped& it) { io.kind("setStopped")("copy", it.copy)("isStopped", it.is_stopped); }
void fields(auto& io, Scale& scale) { io.kind("scale")("count", scale.count); }
void fields(auto& io, Drained& drained) { io.kind("drained")("serial", drained.serial); }
void fields(auto& io, Note& note) { io.kind("note")("isError", note.is_error)("text", note.text); }
void fields(auto& io, KeepNewest& keep) { io.kind("keepNewest")("bytes", keep.bytes); }
void fields(auto& io, Farewell&) { io.kind("farewell"); }

std::string encode(ShimMessage message) { return json::encode(std::move(message)); }
std::string encode(SidecarMessage message) { return json::encode(std::move(message)); }

std::optional<ShimMessage> decode_from_shim(std::string_view text) { return json::decode<ShimMessage>(text); }

std::optional<SidecarMessage> decode_from_sidecar(std::string_view text) {
  return json::decode<SidecarMessage>(text);
}

// Both ends are on one machine, so a number goes as it lies in memory.
std::string encode_lines(const logs::Excerpt& lines) {
  std::string payload(sizeof(lines.first), '\0');
  std::memcpy(payload.data(), &lines.first, sizeof(lines.first));
  payload += lines.records;
  return payload;
}

std::optional<logs::Excerpt> decode_lines(std::string_view payload) {
  logs::Excerpt lines;
  if (payload.size() < sizeof(lines.first)) return std::nullopt;
  std::memcpy(&lines.first, payload.data(), sizeof(lines.first));
  lines.records = payload.substr(sizeof(lines.first));
  return lines.first < json::largest_count ? std::optional(lines) : std::nullopt;
}

}  // namespace pillion::link
