#include "link/remote_process.hpp"

#include <algorithm>
#include <ranges>

#include "base/codec.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace pillion::link {

using supervise::State;
using supervise::Want;

RemoteProcess::RemoteProcess(Scheduler& scheduler, logs::Store& store, const Hello& first,
                             std::shared_ptr<state::Checkpoint> file)
    : scheduler_(scheduler),
      store_(store),
      spec_(first.spec),
      lines_(*this, store.log(spec_.name)),
      disk_(scheduler, std::move(file)),
      shim_id_(first.shim_id),
      offsets_(first.offsets),
      next_line_(first.first_line),
      overdue_(scheduler, [this] {
        is_silent_ = is_silent_ || is_attached();
        if (channel_) return channel_->close("it does not answer");
        disk_.after_saves([this] { take_answers(unanswered_.size()); });
      }) {
  state::Sections recalled;
  for (const auto& [name, text] : first.checkpoint) recalled[name] = text;
  take_checkpoint(std::move(recalled));
  lines_.skip_to(offsets_.line + next_line_);
}

void RemoteProcess::take_checkpoint(state::Sections sections) {
  checkpoint_ = state::Checkpoint(std::move(sections), std::bind_front(&RemoteProcess::keep, this));
  saved_ = json::decode<supervise::SavedIntent>(checkpoint_.recall(supervise::SavedIntent::section))
               .value_or(supervise::SavedIntent());
}

bool RemoteProcess::recall(const Hello& hello) {
  if (has_had_status_ || !hello.checkpoint.empty()) return false;
  state::Sections sections = disk_.recall();
  if (sections.empty()) return false;
  take_checkpoint(std::move(sections));
  has_had_status_ = true;
  shim_id_.clear();
  spec_ = hello.spec;
  lines_.skip_to(saved_.lines_end);
  status_.intent = {.want = saved_.want, .by = saved_.by, .recalled = true};
  status_.succeeded_earlier = saved_.succeeded;
  if (saved_.failed) {
    status_.state = State::failed;
    status_.phase = supervise::Phase::failed;
    status_.detail = supervise::failed_earlier;
  }
  return true;
}

void RemoteProcess::tell_of_unclean_end() {
  if (!saved_.under_way) return;
  log::warning("{}: {}", spec_.name, supervise::unclean_end_note);
  lines_.note(logs::Source::err, supervise::unclean_end_note);
  save_intent();
  changed.notify();
}

void RemoteProcess::save_intent() {
  const supervise::SavedIntent saved = supervise::with_lines(
      intent_to_save(spec_, status_, is_leaving_), saved_, is_at_risk(spec_, status_), lines_.end());
  if (saved != std::exchange(saved_, saved))
    checkpoint_.save(supervise::SavedIntent::section, json::encode(saved));
}

void RemoteProcess::on_leaving() {
  is_leaving_ = true;
  save_intent();
}

void RemoteProcess::attach(Channel& channel, const Hello& hello, Welcome welcome) {
  disk_.drop_steps();
  take_answers(unanswered_.size());
  if (shim_id_ != hello.shim_id) {
    welcome.recalled = intent_to_save(spec_, status_, is_leaving_);
    status_.intent.want = welcome.recalled->want;  // What has lapsed stays so, should this shim die at once.
    // Its line numbers are those of a shim whose lines never came, so the new shim's first would be skipped.
    if (!has_had_status_) take_checkpoint({});
    shim_id_ = hello.shim_id;
    offsets_ = {.run = status_.run.number, .serial = status_.intent.serial, .child = status_.child};
    next_line_ = hello.first_line;
    is_leaving_ = owes_stop_ = false;
  }
  // Its next line follows whatever is here, the sidecar's own notes included.
  if (next_line_ > lines_.end()) lines_.skip_to(next_line_);
  offsets_.line = lines_.end() - next_line_;
  spec_ = hello.spec;

  welcome.offsets = offsets_;
  welcome.send_from = next_line_;
  channel_ = &channel;
  is_silent_ = false;
  answered_ = 0;
  backlog_.emplace();
  backlog_bytes_ = 0;
  channel.send(FrameKind::message, encode(welcome));
  for (const auto& [name, text] : checkpoint_.sections()) keep(name, text, state::Checkpoint::When::sometime);
  if (owes_stop_) ask(Order{Want::stop, status_.intent.by});
}

void RemoteProcess::detach(std::string_view reason) {
  channel_ = nullptr;
  disk_.drop_steps();
  backlog_.reset();
  copies_.clear();
  schedule_.reset();
  overdue_.soon();
  // A start that it did not answer may have been carried out, so that counts as a run which was cut short.
  const bool may_have_begun = status_.awaits_start() && !is_leaving_;
  if (!status_.run.is_under_way() && !status_.awaits_start()) return;
  if (may_have_begun) {
    status_.run.serial = status_.intent.serial;
    status_.run.spawned = true;
  } else if (status_.awaits_start() && !status_.intent.recalled) {
    status_.intent.want = Want::nothing;
  }
  if (may_have_begun || status_.run.is_under_way()) {
    status_.run.stage = supervise::Run::Stage::over;
    status_.state = State::failed;
    status_.phase = supervise::Phase::failed;
    status_.ready = status_.all_ready = status_.child_is_coming = status_.ending = false;
    status_.pid.reset();
    status_.retry_at.reset();
    status_.since = scheduler_.now();
    status_.detail = format("its shim vanished ({}); the container may have been {}", reason,
                            is_silent_ ? "frozen" : "killed for lack of memory");
    lines_.note(logs::Source::err, status_.detail);
  }
  save_intent();
  changed.notify();
}

bool RemoteProcess::on_lines(std::string_view payload) {
  if (!backlog_) return import(payload);
  backlog_bytes_ += payload.size() + sizeof(std::string);
  backlog_->emplace_back(payload);
  return backlog_bytes_ <= Channel::longest_backlog;
}

bool RemoteProcess::import(std::string_view payload) {
  const auto lines = decode_lines(payload);
  if (!lines || lines->first < next_line_) return false;
  if (!store_.import(spec_.name, offsets_.line + lines->first, lines->records)) return false;
  next_line_ = lines_.end() - offsets_.line;
  return true;
}

void RemoteProcess::on_report(const instances::Report& report) {
  if (listener_) listener_(report);
}

bool RemoteProcess::on_update(const Update& update) {
  if (update.answered < answered_ || update.answered - answered_ > unanswered_.size()) return false;
  const std::size_t count = update.answered - answered_;
  answered_ = update.answered;
  has_had_status_ = true;
  const bool is_first = backlog_.has_value();
  const supervise::Status before = status_;
  status_ = translate(update.status);
  // An order that is still on its way stays the intent.
  const std::uint64_t orders = std::ranges::count(unanswered_ | std::views::drop(count), Question::order);
  if (orders > 0) {
    // A shim's first status shows the serials that it has used for its settings and for what it recalled.
    const std::uint64_t serial = is_first ? status_.intent.serial + orders : before.intent.serial;
    status_.intent = before.intent;
    status_.intent.serial = serial;
    status_.run.serial = std::min(status_.run.serial, before.intent.serial - 1);
    show_stop();
  } else {
    owes_stop_ = false;
  }

  const auto backlog = std::exchange(backlog_, std::nullopt).value_or(std::vector<std::string>());
  const bool imported =
      std::ranges::all_of(backlog, [this](const std::string& lines) { return import(lines); });
  status_.run.first_line = std::min(status_.run.first_line, lines_.end());
  const bool have_copies_changed = copies_ != update.copies;
  copies_ = update.copies;
  schedule_ = update.schedule;
  if (!is_first) save_intent();
  if (status_ != before || have_copies_changed) changed.notify();
  take_answers(count);
  return imported;
}

supervise::Status RemoteProcess::translate(supervise::Status status) const {
  status.intent.serial += offsets_.serial;
  if (status.run.number > 0) status.run.serial += offsets_.serial;
  status.run.number += offsets_.run;
  status.run.first_line += offsets_.line;
  status.child += offsets_.child;
  return status;
}

std::vector<const supervise::ReplicaStatus*> RemoteProcess::copies() const {
  const auto all = copies_ | std::views::transform([](const auto& copy) { return &copy; });
  return {all.begin(), all.end()};
}

Result<> RemoteProcess::may_start() const {
  if (!channel_ || backlog_) return fail("its container is not running");
  if (is_frozen_ || is_leaving_) return fail("Pillion is shutting down");
  if (!status_.run.is_under_way() && status_.pid) return fail("it is still stopping");
  return {};
}

void RemoteProcess::order(Want want, supervise::Origin by) {
  status_.intent = intent_after(status_, want, by);
  owes_stop_ = want == Want::stop;
  save_intent();
  ask(Order{want, by});
  // Whoever waits for the order to be saved then waits until the shim has it.
  const auto earlier = parse_integer<std::uint64_t>(checkpoint_.recall("orders"));
  checkpoint_.save("orders", std::to_string(earlier.value_or(0) + 1));
  show_stop();
  changed.notify();
}

void RemoteProcess::show_stop() {
  if (status_.intent.want != Want::stop || is_over(status_.state)) return;
  status_.state = State::stopping;
  status_.ending = true;
  status_.run.stopped_by = status_.intent.by;
}

void RemoteProcess::keep(const std::string& section, const std::string& text, state::Checkpoint::When when) {
  const logs::LineNumber released = std::max(lines_.released(), offsets_.line) - offsets_.line;
  const Keep keep{{section, text}, released, when == state::Checkpoint::When::now};
  disk_.save(section, text, when);
  keep.confirm ? ask(keep) : send(keep);
}

void RemoteProcess::ask(SidecarMessage question) {
  const Question unless_keep = std::holds_alternative<Order>(question) ? Question::order : Question::restart;
  unanswered_.push_back(std::holds_alternative<Keep>(question) ? Question::keep : unless_keep);
  if (!overdue_.pending()) overdue_.after(channel_ ? answer_timeout : 0s);
  send(std::move(question));
}

/// With no shim, the checkpoint here is the only one that matters: the next shim is given it.
void RemoteProcess::take_answers(std::size_t count) {
  if (count == 0 && !unanswered_.empty()) return;
  const auto last = unanswered_.begin() + static_cast<std::ptrdiff_t>(count);
  auto keeps = std::count(unanswered_.begin(), last, Question::keep);
  unanswered_.erase(unanswered_.begin(), last);
  overdue_.at(unanswered_.empty() ? std::nullopt : std::optional(scheduler_.now() + answer_timeout));
  for (; keeps > 0; --keeps) checkpoint_.settle(disk_.outcome());
}

void RemoteProcess::send(SidecarMessage message) {
  if (!channel_) return;
  // A lease's deadlines cannot wait for a disk.
  const bool is_urgent = std::holds_alternative<instances::Order>(message);
  const auto* order = std::get_if<Order>(&message);
  const bool starts_job = order != nullptr && order->want == Want::run && spec_.is_job();
  auto deliver = [this, message = std::move(message)]() mutable {
    if (auto* sent = std::get_if<Order>(&message)) sent->why_unsaved = disk_.why_unsaved();
    if (channel_) channel_->send(FrameKind::message, encode(std::move(message)));
  };
  if (is_urgent) return deliver();
  // Any other waits, so that the shim begins no job and confirms nothing that the disk has yet to take.
  disk_.after_saves(std::move(deliver), starts_job ? DiskCopy::patience_of_a_job : DiskCopy::patience);
}

}  // namespace pillion::link
