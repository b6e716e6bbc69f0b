#include "core/ledger.hpp"

#include <algorithm>
#include <utility>

#include "base/json.hpp"
#include "base/log.hpp"

namespace pillion::core {
namespace {

constexpr std::int64_t memo_version = 1;

/// Small enough that no sum of two overflows a signed 64-bit number.
std::optional<std::uint64_t> count_at(const json::Value& object, std::string_view key) {
  const auto number = json::integer_at(object, key);
  if (!number || *number < 0 || *number >= std::int64_t{1} << 61U) return std::nullopt;
  return *number;
}

std::optional<Token> token_at(const json::Value& object, std::string_view key) {
  const auto number = json::integer_at(object, key);
  return number >= 0 ? std::optional(Token{*number}) : std::nullopt;
}

Facts read_facts(const json::Value& memo) {
  Facts facts{.ack = token_at(memo, "ack"),
              .starting = token_at(memo, "starting"),
              .run = count_at(memo, "run").value_or(0),
              .child = count_at(memo, "child").value_or(0),
              .stopped = json::bool_at(memo, "stopped") == true,
              .failed = json::bool_at(memo, "failed") == true,
              .resume = json::bool_at(memo, "resume") == true,
              .awaits_name = json::bool_at(memo, "awaitsName") == true,
              .asked = json::bool_at(memo, "asked") == true,
              .parted_at = count_at(memo, "partedAt")};
  for (const json::Value& run : json::array_at(memo, "begun").value_or(std::span<const json::Value>{})) {
    if (run.IsInt64()) facts.begun.push_back(RunId{run.GetInt64()});
  }
  return facts;
}

}  // namespace

std::string write_memo(const Memo& memo) {
  const Facts& facts = memo.facts;
  json::Writer out;
  out.begin_object().field("version", memo_version);
  out.field("ack", facts.ack.transform(std::to_underlying<Token>));
  out.field("starting", facts.starting.transform(std::to_underlying<Token>));
  out.key("begun").begin_array();
  for (const RunId run : facts.begun) out.value(std::to_underlying(run));
  out.end_array().field("run", facts.run).field("child", facts.child);
  out.field("stopped", facts.stopped).field("failed", facts.failed).field("resume", facts.resume);
  out.field("awaitsName", facts.awaits_name).field("asked", facts.asked).field("partedAt", facts.parted_at);
  out.field("cursor", memo.cursor).key("spans").begin_array();
  for (const Span& span : memo.spans) {
    out.begin_object().field("first", span.first);
    out.field("runId", span.run.transform(std::to_underlying<RunId>));
    out.field("sequence", span.sequence).end_object();
  }
  return out.end_array().end_object().take();
}

std::optional<Memo> read_memo(std::string_view text) {
  const auto document = json::parse(text);
  if (!document || json::integer_at(*document, "version") != memo_version) return std::nullopt;
  const auto cursor = count_at(*document, "cursor");
  const auto spans = json::array_at(*document, "spans");
  if (!cursor || !spans || spans->empty()) return std::nullopt;

  Memo memo{.facts = read_facts(*document), .cursor = *cursor};
  for (const json::Value& span : *spans) {
    const auto first = count_at(span, "first");
    const auto sequence = count_at(span, "sequence");
    if (!first || sequence < 1U) return std::nullopt;
    if (!memo.spans.empty() && memo.spans.back().first >= *first) return std::nullopt;
    const auto run = json::integer_at(span, "runId");
    memo.spans.push_back({*first, run ? std::optional(RunId{*run}) : std::nullopt, *sequence});
  }
  return memo;
}

Ledger::Ledger(MemoKeeper* keeper, std::function<void(const Result<>&)> settled)
    : keeper_(keeper), settled_(std::move(settled)) {}

std::optional<Memo> Ledger::recall(std::string_view process) {
  const std::string text = keeper_ ? keeper_->recall() : "";
  if (text.empty()) return std::nullopt;
  written_ = read_memo(text);
  if (!written_) log::warning("what was saved about {} and Core cannot be read; it begins afresh", process);
  return written_;
}

void Ledger::record(const Facts& facts, const Spans& spans, logs::LineNumber cursor) {
  if (!keeper_ || (written_ && written_->facts == facts && written_->spans.back() == spans.last())) return;
  written_ = Memo{facts, spans.all(), cursor};
  ++*writes_;
  keeper_->keep(write_memo(*written_), [this, writes = std::weak_ptr(writes_)](const Result<>& kept) {
    if (const auto count = writes.lock(); count && --*count == 0) settled_(kept);
  });
}

void Ledger::record_progress(const Spans& spans, logs::LineNumber cursor) {
  // A new span is for `record` to write, durably.
  if (!written_ || written_->cursor == cursor || written_->spans.back() != spans.last()) return;
  written_->spans = spans.all();
  written_->cursor = cursor;
  keeper_->keep(write_memo(*written_), {});
}

}  // namespace pillion::core
