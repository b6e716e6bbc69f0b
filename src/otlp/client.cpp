#include "otlp/client.hpp"

#include <algorithm>
#include <ranges>

#include "base/backoff.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "logs/memory.hpp"

namespace pillion::otlp {
namespace {

/// Half of what nginx lets through by default.
constexpr std::size_t most_bytes = std::size_t{512} << 10U;
constexpr std::uint64_t most_records = 8192;
constexpr Duration flush_timeout = 1s;

}  // namespace

Client::Client(Scheduler& scheduler, Options options)
    : scheduler_(scheduler),
      options_(std::move(options)),
      most_records_(most_records),
      stage_(scheduler, [this] { logs::run_or_retry(stage_, [this] { stage(); }); }),
      send_(scheduler,
            [this] {
              if (!logs::had_memory_for([this] { send(); })) end_batch(false);
            }),
      review_(scheduler, [this] { review(); }),
      give_up_(scheduler, [this] { std::exchange(finished_, nullptr)(); }) {}

void Client::add(supervise::Process& process, Source::Beginning beginning) {
  const std::string& name = process.spec().name;
  if (!entries_.contains(name)) {
    const auto chance = static_cast<std::uint64_t>(scheduler_.chance() * 0x1p48);
    const std::string instance = format("{}/{:012x}", options_.config.worker_name, chance);
    Entry& added = entries_.emplace(name, Entry{{process, beginning, instance, options_.boot}}).first->second;
    added.on_lines = process.lines().changed.subscribe([this, &added] { enqueue(added); });
  }
  Entry& entry = entries_.at(name);
  if (std::exchange(entry.removed, nullptr)) --removals_;
  enqueue(entry);
}

void Client::remove(const supervise::Process& process, std::function<void()> done) {
  if (!std::exchange(entries_.at(process.spec().name).removed, std::move(done))) ++removals_;
  review_.soon();
}

void Client::finish(std::function<void()> done) {
  finished_ = std::move(done);
  give_up_.after(patience);
  backs_off_until_ = {};
  plan(true);
  review_.soon();
}

void Client::say_unsent() const {
  const std::uint64_t lines = waiting();
  if (lines == 0) return;
  const bool are_kept = options_.flush_journal != nullptr;
  log::warning("{} not sent over OTLP{}", counted(lines, "line"),
               are_kept ? "; the next start sends what the journal has kept" : "");
}

std::uint64_t Client::waiting() const {
  std::uint64_t lines = 0;
  for (const Entry& entry : entries_ | std::views::values) lines += entry.source.waiting();
  return lines;
}

/// Called for every read of a child's output.
void Client::enqueue(Entry& entry) {
  if (entry.source.waiting() == 0) return;
  if (!entry.is_queued) queue_.push_back(&entry);
  entry.is_queued = true;
  plan(entry.source.is_behind());
}

void Client::plan(bool is_urgent) {
  if (batch_ || queue_.empty()) return;
  const Instant wanted = scheduler_.now() + (is_urgent || finished_ ? 0s : gather_time);
  const Instant due = std::max({wanted, backs_off_until_, asked_to_wait_until_});
  if (stage_.pending() && due_ <= due) return;
  stage_.at(due_ = due);
}

void Client::stage() {
  if (batch_) return;  // It is tried again after a want of memory.
  Batch batch;
  fill(batch);
  // Otherwise all of them wait for the disk, and `enqueue` follows.
  if (batch.entries.empty()) return;
  batch_ = std::move(batch);
  if (batch_->total.records == 0) return end_batch(true);
  // A disk that hangs is waited for once.
  if (!options_.flush_journal || is_flushing_) return send_.soon();
  send_.after(flush_timeout);
  options_.flush_journal(lifetime_.guard([this] {
    is_flushing_ = false;
    if (send_.pending()) send_.soon();
  }));
  is_flushing_ = true;
}

/// Each process gets a share, and goes to the end of the queue, so that a loud one holds up no other.
void Client::fill(Batch& batch) {
  const std::size_t share = std::max(most_bytes / std::max<std::size_t>(queue_.size(), 1), most_bytes / 64);
  Records records;
  Source::Staged& total = batch.total;
  for (std::size_t turns = queue_.size(); turns > 0 && !batch.is_full; --turns) {
    Entry* entry = queue_.front();
    const auto staged = entry->source.stage(batch.body, records, share, most_records_ - total.records,
                                            options_.config.host, scheduler_.wall_time());
    queue_.splice(queue_.end(), queue_, queue_.begin());
    if (!staged) continue;
    batch.entries.push_back(entry);
    total = {total.records + staged->records, total.lost + staged->lost, total.gaps + staged->gaps};
    batch.is_full = batch.body.size() >= most_bytes || total.records >= most_records_;
  }
}

void Client::send() {
  const config::Headers headers = options_.headers();
  const auto done = [this, headers](const http::Outcome& outcome) {
    logs::had_memory_for([&] { on_reply(read_reply(outcome, headers, scheduler_.wall_time())); });
    if (batch_) end_batch(false);
  };
  options_.transport->send(export_request(options_.config.url, headers, std::move(batch_->body)), done);
}

void Client::on_reply(const Reply& reply) {
  using enum Reply::Kind;
  const std::uint64_t records = batch_->total.records;
  if ((reply.kind == too_large || reply.kind == timed_out) && records > 1) {
    most_records_ = records / 2;
    successes_ = 0;
    if (reply.kind == too_large) return end_batch(false);
  }
  health_.last_error = reply.kind == accepted ? "" : reply.message;
  health_.failures += reply.kind == accepted ? 0 : 1;
  if (reply.kind == try_again || reply.kind == timed_out) return back_off(reply);

  failures_in_a_row_ = 0;
  if (outage_.recovered()) log::info("the OTLP receiver answers again");
  if (reply.kind == accepted && ++successes_ % 16 == 0)
    most_records_ = std::min(2 * most_records_, most_records);
  if (finished_) give_up_.after(patience);
  count(reply);
  end_batch(true);
}

void Client::back_off(const Reply& reply) {
  const Instant now = scheduler_.now();
  backs_off_until_ = now + backoff_delay(250ms, 10s, failures_in_a_row_++, scheduler_.chance());
  if (reply.retry_after) asked_to_wait_until_ = now + *reply.retry_after;
  // One failure may be chance, such as a connection that was closed while idle.
  if (finished_ && failures_in_a_row_ > 1 && !reply.retry_after) give_up_.soon();
  if (finished_ && failures_in_a_row_ == 1) backs_off_until_ = now;
  if (outage_.is_news(0, now))
    log::warning("cannot send to {}: {}; the lines are kept, and tried again", options_.config.url.text(),
                 reply.message);
  end_batch(false);
}

void Client::count(const Reply& reply) {
  const auto [records, lost, gaps] = batch_->total;
  const std::uint64_t lines = records - gaps;
  const std::uint64_t refused = reply.kind == Reply::Kind::accepted ? std::min(reply.rejected, lines) : lines;
  health_.lines_sent += lines - refused;
  health_.lines_dropped += refused + lost;
  if (refused + lost == 0) {
    loss_.recovered();
  } else if (loss_.is_news(refused > 0 ? 1 : 0, scheduler_.now())) {
    refused > 0 ? log::warning("dropped {} that the OTLP receiver refused: {}", counted(refused, "line"),
                               reply.message)
                : log::warning("dropped {} that could not be kept for OTLP", counted(lost, "line"));
  }
}

void Client::end_batch(bool is_over) {
  const Batch batch = *std::exchange(batch_, std::nullopt);
  for (Entry* entry : batch.entries) {
    if (is_over) logs::had_memory_for([&] { entry->source.advance(); });
    entry->is_queued = entry->source.waiting() > 0;
  }
  queue_.remove_if([](const Entry* entry) { return !entry->is_queued; });
  const auto is_behind = [](const Entry* entry) { return entry->source.is_behind(); };
  plan(!is_over || batch.is_full || std::ranges::any_of(queue_, is_behind));
  if (removals_ > 0 || finished_) review_.soon();
}

/// Lets go of whoever need not wait any longer.
void Client::review() {
  std::vector<std::function<void()>> released;
  std::erase_if(entries_, [&](const auto& named) {
    const Entry& entry = named.second;
    if (!entry.removed || entry.is_queued) return false;
    entry.source.process().checkpoint().save(Source::section, "");
    released.push_back(entry.removed);
    return true;
  });
  removals_ -= released.size();
  if (finished_ && (queue_.empty() || asked_to_wait_until_ > scheduler_.now() + patience)) give_up_.soon();
  for (const auto& done : released) done();
}

}  // namespace pillion::otlp
