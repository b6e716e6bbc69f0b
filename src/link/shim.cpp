#include "link/shim.hpp"

#include <algorithm>

#include "base/backoff.hpp"
#include "base/log.hpp"
#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "config/replicas.hpp"
#include "instances/hosting.hpp"

namespace pillion::link {
namespace {

constexpr std::size_t lines_per_frame = std::size_t{128} << 10U;

/// A sidecar may take a few seconds to come up, which is worth no warning.
constexpr unsigned quiet_attempts = 15;
/// As many as Core can be owed.
constexpr std::size_t most_missed_runs = 256;

}  // namespace

Shim::Shim(supervise::Context& context, supervise::Unit& unit, std::string id, OpenChannel connect)
    : context_(context),
      unit_(unit),
      id_(std::move(id)),
      connect_(std::move(connect)),
      reader_(unit.lines().open_reader()),
      host_(instances::make_host(context, unit)),
      subscriptions_{unit.changed.subscribe([this] {
                       remember_missed_run();
                       send_status();
                     }),
                     unit.lines().changed.subscribe([this] {
                       if (welcome_) pump_.soon();
                     })},
      retry_(context.scheduler, [this] { this->connect(); }),
      pump_(context.scheduler, [this] { send_lines(lines_per_frame); }),
      stop_waiting_(context.scheduler, [this] { open_gate(); }),
      give_up_(context.scheduler, [this] { finish(); }) {
  if (host_) host_->listen([this](const instances::Report& report) { send(report); });
  this->connect();
  stop_waiting_.after(channel_ ? welcome_timeout : 0s);
}

void Shim::open_gate() {
  stop_waiting_.cancel();
  if (unit_.gate() == supervise::Gate::held) unit_.set_gate(supervise::Gate::open);
}

void Shim::announce_leaving() {
  leaving_ = true;
  send(Leaving{});
}

void Shim::hand_over(std::function<void()> done) {
  handed_over_ = std::move(done);
  give_up_.after(hand_over_timeout);
  send(Goodbye{});
}

void Shim::say_unsent() const {
  if (has_farewell_) return;
  const std::uint64_t count = unit_.lines().end() - released_;
  log::warning("{}, so the end of {} may not have been sent{}",
               welcome_ ? "the sidecar did not answer" : "there is no sidecar", unit_.spec().name,
               count == 0 ? "" : format(", nor up to {} before it", counted(count, "line")));
}

void Shim::finish() {
  give_up_.cancel();
  if (handed_over_) std::exchange(handed_over_, nullptr)();
}

void Shim::connect() {
  auto channel = connect_({.frame = std::bind_front(&Shim::on_frame, this),
                           .closed = std::bind_front(&Shim::on_closed, this),
                           .drained = [this] { pump_.soon(); }});
  if (!channel) {
    if (failed_attempts_ == quiet_attempts)
      complain("still waiting for the sidecar: " + channel.error().message);
    return retry_.after(backoff_delay(10ms, 500ms, failed_attempts_++, context_.scheduler.chance()));
  }
  channel_ = std::move(*channel);
  Hello hello{.release = std::string(version()),
              .shim_id = id_,
              .spec = unit_.spec(),
              .offsets = offsets_,
              .first_line = released_};
  for (const auto& [name, text] : checkpoint_) hello.checkpoint.push_back({name, text});
  channel_->send(FrameKind::message, encode(std::move(hello)));
}

void Shim::on_closed(const std::string& reason) {
  const bool was_linked = welcome_.has_value();
  if (was_linked)
    complain(format("lost the sidecar ({}); the command runs on, and its lines are kept", reason));
  channel_.reset();
  welcome_.reset();
  answered_ = 0;
  context_.drain_timeout = {};  // With no proxy there is nothing to drain.
  unit_.drained(supervise::Proxy::pinboard, 0);
  open_gate();
  retry_.after(was_linked ? 50ms : 1s);
}

void Shim::complain(const std::string& problem) {
  if (complaint_ != problem) log::warning("{}", problem);
  complaint_ = problem;
}

bool Shim::on_frame(FrameKind kind, std::string_view payload) {
  const auto message = decode_from_sidecar(payload);
  if (kind != FrameKind::message || !message) return false;
  const bool is_greeting =
      std::holds_alternative<Welcome>(*message) || std::holds_alternative<Refusal>(*message);
  if (is_greeting == welcome_.has_value()) return false;
  if (std::holds_alternative<instances::Order>(*message) && !host_) return false;
  obey(*message);
  return true;
}

void Shim::obey(const SidecarMessage& message) {
  const Overloaded obey{
      [this](const Refusal& refusal) {
        complain("the sidecar refuses this shim: " + printable(refusal.reason));
        finish();
      },
      [this](const Welcome& welcome) { on_welcome(welcome); },
      [this](const Order& order) {
        unit_.checkpoint().take_outcome(order.why_unsaved.empty() ? Result<>()
                                                                  : fail("{}", printable(order.why_unsaved)));
        if (order.want != supervise::Want::run || unit_.may_start()) unit_.order(order.want, order.by);
        answer();
      },
      [this](const Restart& restart) {
        unit_.restart(restart.reason, restart.copy);
        answer();
      },
      [this](const Keep& keep) {
        checkpoint_[keep.section.name] = keep.section.text;
        release(keep.release_upto);
        if (keep.confirm) answer();
      },
      [this](const Signal& signal) { unit_.signal(signal.number, signal.copy); },
      [this](const SetStopped& order) { unit_.set_stopped(order.copy, order.is_stopped); },
      [this](const Scale& scale) {
        if (config::check_count(unit_.spec(), scale.count)) unit_.scale(scale.count);
      },
      [this](const Drained& drained) { unit_.drained(supervise::Proxy::pinboard, drained.serial); },
      [this](const Note& note) {
        unit_.lines().note(note.is_error ? logs::Source::err : logs::Source::out, note.text);
      },
      [this](const KeepNewest& keep) { reader_->keep_only_newest(keep.bytes); },
      [this](const Farewell&) {
        has_farewell_ = true;
        finish();
      },
      [this](const instances::Order& order) { host_->order(order); },
  };
  std::visit(obey, message);
}

void Shim::on_welcome(const Welcome& welcome) {
  if (welcome.release != version()) {
    log::warning("this shim is Pillion {}, and the sidecar is {}; run the shim that it installs", version(),
                 excerpt(welcome.release));
  }
  if (!complaint_.empty()) log::info("linked to the sidecar");
  complaint_.clear();
  failed_attempts_ = 0;
  context_.drain_timeout = welcome.drain_timeout;
  if (welcome.recalled) unit_.recall(*welcome.recalled);
  open_gate();

  welcome_ = welcome;
  offsets_ = welcome.offsets;
  next_line_ = welcome.send_from;
  reader_->keep_only_newest(0);
  for (auto& [update, end] : std::exchange(missed_runs_, {})) {
    send_lines(Channel::longest_backlog, end);
    channel_->send(FrameKind::message, encode(std::move(update)));
  }
  send_status();
  if (leaving_) send(Leaving{});
  if (handed_over_) send(Goodbye{});
}

void Shim::answer() {
  ++answered_;
  send_status();
}

void Shim::release(logs::LineNumber upto) {
  released_ = std::clamp(upto, released_, std::max(released_, unit_.lines().end()));
  reader_->release(released_);
}

void Shim::send_lines(std::size_t backlog_limit, logs::LineNumber upto) {
  if (!welcome_) return;
  while (next_line_ < std::min(upto, unit_.lines().end()) && channel_->backlog() < backlog_limit) {
    logs::Excerpt excerpt = reader_->read(next_line_, lines_per_frame);
    if (upto < unit_.lines().end()) {
      std::string_view later = excerpt.records;
      for (logs::LineNumber line = excerpt.first; line < upto && !later.empty(); ++line)
        logs::Record::take(later);
      excerpt = {std::min(excerpt.first, upto),
                 excerpt.records.substr(0, excerpt.records.size() - later.size())};
    }
    channel_->send(FrameKind::lines, encode_lines(excerpt));
    next_line_ = excerpt.first + static_cast<std::uint64_t>(std::ranges::count(excerpt.records, '\n'));
    if (excerpt.records.empty()) break;
  }
  if (!welcome_->ships_lines) release(next_line_);
}

void Shim::remember_missed_run() {
  const supervise::Run& run = unit_.status().run;
  if (run.is_under_way() || std::exchange(ended_run_, run.number) == run.number) return;
  if (welcome_ || !unit_.schedule()) return;
  if (missed_runs_.size() == most_missed_runs) missed_runs_.pop_front();
  missed_runs_.emplace_back(present(), unit_.lines().end());
}

void Shim::send_status() { send(present()); }

Update Shim::present() const {
  Update update{unit_.status(), answered_};
  update.status.detail = printable(update.status.detail);
  update.status.restart_error = printable(update.status.restart_error);
  for (const supervise::ReplicaStatus* copy : unit_.copies())
    update.copies.emplace_back(*copy).detail = printable(copy->detail);
  if (unit_.schedule()) update.schedule = *unit_.schedule();
  return update;
}

void Shim::send(ShimMessage message) {
  if (!welcome_) return;
  send_lines(Channel::longest_backlog);
  channel_->send(FrameKind::message, encode(std::move(message)));
}

}  // namespace pillion::link
