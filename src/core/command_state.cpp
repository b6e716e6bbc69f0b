#include "core/command_state.hpp"

#include <algorithm>

namespace pillion::core {
namespace {

bool is_overruled(const supervise::Status& status, std::uint64_t serial) {
  const supervise::Intent& intent = status.intent;
  return intent.serial > serial && intent.want == supervise::Want::stop && !intent.recalled;
}

/// The order with this serial, or a later one, has had its effect.
bool took_place(const supervise::Status& status, std::uint64_t serial) {
  return is_overruled(status, serial) || (status.run.serial >= serial && !status.failed_to_spawn());
}

}  // namespace

CommandState::CommandState(Saved saved, const supervise::Status& status, bool is_job)
    : recalled_ack_(saved.ack), begun_(std::move(saved.begun)) {
  if (status.run.number > 0) {
    core_knows_run_ = saved.ack.has_value();
    ack_ = saved.ack.value_or(Token{});
    if (saved.start) state_ = Starting{*saved.start, {}};
    return;
  }
  // Pillion died during a start. A job is saved as failed before it is spawned, so unless this one is, it
  // has not run. Core will deliver the start again.
  const bool may_have_run = is_job && status.state == supervise::State::failed;
  if (saved.start && saved.start->run && !may_have_run) std::erase(begun_, *saved.start->run);
}

bool CommandState::shows_lost_history(const Command& command) const {
  return command.desired == Desired::idle && command.token < (has_heard_ ? ack_ : recalled_ack_);
}

CommandState::Order CommandState::hear(const Command& command, const Subject& process, Instant now,
                                       Duration retry_delay) {
  const bool is_first = !has_heard_;
  if (shows_lost_history(command)) ack_ = command.token;
  has_heard_ = true;
  const auto* failed = std::get_if<Failed>(&state_);
  if (!failed || command.desired != Desired::running || command.run != failed->start.run) state_ = Settled{};

  if (command.token <= ack_) return Order::none;
  if (command.desired == Desired::running) return hear_start(command, process, now, retry_delay);
  ack_ = command.token;
  if (command.desired != Desired::stopping) return Order::none;

  // Somebody pressed Stop after last night's run, and tonight's began before Core could be asked.
  const bool is_for_earlier_run =
      is_first && !core_knows_run_ && process.is_job && process.status.run.number > 0;
  const bool was_obeyed = is_first && command.token == recalled_ack_;
  return is_for_earlier_run || was_obeyed ? Order::none : Order::stop;
}

CommandState::Order CommandState::hear_start(const Command& command, const Subject& process, Instant now,
                                             Duration retry_delay) {
  const supervise::Status& status = process.status;
  if (has_begun(command.run)) {
    ack_ = command.token;
    return Order::none;
  }
  const auto* failed = std::get_if<Failed>(&state_);
  if (!process.may_start || (failed && now < failed->retry_at)) return Order::none;
  if (status.ending || status.awaits_start()) {
    if (!failed) state_ = Deferred{command.token, command.run, status.intent.serial};
    return Order::none;
  }
  state_ = Starting{{command.token, command.run, status.intent.serial + 1}, now + retry_delay};
  if (command.run) mark_begun(*command.run);
  return Order::start;
}

std::optional<RunId> CommandState::follow(const supervise::Status& status) {
  if (const auto* deferred = std::get_if<Deferred>(&state_);
      deferred && is_overruled(status, deferred->serial)) {
    if (deferred->run) mark_begun(*deferred->run);  // Or the next Pillion would take it for a new start.
    return finish({deferred->token});
  }
  if (const auto* failed = std::get_if<Failed>(&state_); failed && took_place(status, failed->start.serial))
    return finish(failed->start);

  const auto* starting = std::get_if<Starting>(&state_);
  if (!starting) return std::nullopt;
  const auto [start, retry_at] = *starting;
  if (took_place(status, start.serial)) return finish(start);
  if (status.awaits_start()) return std::nullopt;
  if (start.run) std::erase(begun_, *start.run);
  state_ = Failed{start, retry_at};
  return std::nullopt;
}

std::optional<RunId> CommandState::finish(Start start) {
  state_ = Settled{};
  ack_ = start.token;
  if (start.run) mark_begun(*start.run);
  return start.run;
}

bool CommandState::is_up_to_date(Token latest, bool is_waiting) const {
  const Token previous{std::to_underlying(latest) - 1};
  return recalled_ack_ == latest || (is_waiting && recalled_ack_ == previous);
}

void CommandState::mark_begun(RunId run) {
  // One would do, but a Core that is restored from a backup can deliver an older start again.
  constexpr std::size_t remembered = 8;
  if (has_begun(run)) return;
  if (begun_.size() >= remembered) begun_.erase(begun_.begin());
  begun_.push_back(run);
}

bool CommandState::has_begun(std::optional<RunId> run) const {
  return std::ranges::find(begun_, run) != begun_.end();
}

CommandState::Saved CommandState::saved() const {
  const auto* starting = std::get_if<Starting>(&state_);
  return {has_heard_ ? ack_ : recalled_ack_, starting ? std::optional(starting->start) : std::nullopt,
          begun_};
}

}  // namespace pillion::core
