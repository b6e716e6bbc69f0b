#include "core/saved.hpp"

#include "base/codec.hpp"

namespace pillion::core {

void fields(auto& io, Span& span) { io("first", span.first)("runId", span.run)("sequence", span.sequence); }

void fields(auto& io, CommandState::Start& start) {
  io("token", start.token)("runId", start.run)("serial", start.serial);
}

void fields(auto& io, RunBinder::OwedRun& run) {
  io("first", run.first)("end", run.end)("failed", run.failed);
}

void fields(auto& io, Saved& saved) {
  io("type", saved.type)("capture", saved.capture);
  io("ack", saved.commands.ack)("start", saved.commands.start)("begun", saved.commands.begun);
  io("run", saved.runs.run)("outcome", saved.runs.outcome)("asked", saved.runs.may_have_asked);
  io.if_any("owed", saved.runs.owed)
      .if_any("droppedRuns", saved.runs.dropped)
      .if_any("imported", saved.runs.imported);
  io.if_any("awaitsName", saved.last_span_is_owed);
  io("partedAt", saved.runs.parted_at)("cursor", saved.cursor)("spans", saved.spans);
}

std::string Saved::encode() const { return json::encode(*this); }

std::optional<Saved> Saved::decode(std::string_view text) {
  auto saved = json::decode<Saved>(text);
  if (!saved || saved->spans.empty()) return std::nullopt;
  std::vector<RunBinder::OwedRun>& owed = saved->runs.owed;
  if (saved->last_span_is_owed && !saved->spans.back().run) owed = {{saved->spans.back().first}};
  saved->last_span_is_owed = false;
  const auto& [ack, start, begun] = saved->commands;
  const bool is_sound =
      ack.value_or(Token{}) >= Token{} && (!start || start->token >= Token{}) &&
      std::ranges::adjacent_find(saved->spans, std::greater_equal(), &Span::first) == saved->spans.end() &&
      std::ranges::is_sorted(owed, {}, &RunBinder::OwedRun::first) &&
      (owed.empty() || !saved->spans.back().run) &&
      std::ranges::count(saved->spans, 0U, &Span::sequence) == 0;
  return is_sound ? saved : std::nullopt;
}

std::optional<config::Process> recall_spec(const std::string& name, const state::Checkpoint& checkpoint) {
  const auto saved = Saved::decode(checkpoint.recall(Saved::section));
  if (!saved || !saved->type || !saved->capture) return std::nullopt;
  return config::Process{
      .name = name, .type = *saved->type, .start = config::Start::on_command, .capture = *saved->capture};
}

}  // namespace pillion::core
