#include "link/sidecar.hpp"

#include <algorithm>
#include <ranges>

#include "base/log.hpp"
#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "config/parse.hpp"
#include "config/replicas.hpp"

namespace pillion::link {

class Sidecar::Connection {
 public:
  Connection(Sidecar& sidecar, const OpenChannel& open)
      : sidecar_(sidecar),
        channel_(open({.frame = std::bind_front(&Connection::on_frame, this),
                       .closed = std::bind_front(&Connection::on_closed, this)})
                     .value()),
        silence_(sidecar.scheduler_, [this] { channel_->close("it did not introduce itself"); }),
        farewell_(sidecar.scheduler_, [this] { bid_farewell(); }) {
    silence_.after(RemoteProcess::answer_timeout);
  }

 private:
  bool on_frame(FrameKind kind, std::string_view payload) {
    const bool greeted = process_ != nullptr;
    if (kind == FrameKind::lines) return greeted && process_->on_lines(payload);
    const auto message = decode_from_shim(payload);
    if (!message || std::holds_alternative<Hello>(*message) == greeted) return false;
    if (const auto* update = std::get_if<Update>(&*message)) return on_update(*update);
    if (greeted && !has_joined_) return false;
    const Overloaded handle{
        [this](const Hello& hello) { on_hello(hello); },
        [](const Update&) {},
        [this](const Leaving&) { process_->on_leaving(); },
        [this](const Goodbye&) { farewell_.soon(); },
        [this](const instances::Report& report) { process_->on_report(report); },
    };
    std::visit(handle, *message);
    return true;
  }

  void on_hello(const Hello& hello) {
    const auto admitted = sidecar_.admit(hello);
    if (!admitted) {
      const std::string& reason = admitted.error().message;
      if (sidecar_.last_refusal_ != reason) log::warning("refused a shim: {}", reason);
      sidecar_.last_refusal_ = reason;
      channel_->send(FrameKind::message, encode(Refusal{reason}));
      return channel_->close("");
    }
    if (hello.release != version()) {
      log::warning("the shim of {} is Pillion {}, and this sidecar is {}", hello.spec.name,
                   excerpt(hello.release), version());
    }
    process_ = *admitted;
    if (process_->recall(hello)) {
      sidecar_.join(*process_);
      process_->tell_of_unclean_end();
    }
    process_->attach(*channel_, hello, sidecar_.terms_);
  }

  bool on_update(const Update& update) {
    if (!process_->on_update(update)) return false;
    if (has_joined_) return true;
    has_joined_ = true;
    silence_.cancel();
    log::info("{} is linked", process_->spec().name);
    sidecar_.join(*process_);
    process_->save_intent();
    return true;
  }

  /// Asks again until the shim gives up, which is within seconds.
  void bid_farewell() {
    if (!sidecar_.may_leave(*process_)) return farewell_.after(10ms);
    process_->bid_farewell();
  }

  void on_closed(const std::string& reason) {
    if (process_) {
      const bool is_orderly = process_->is_leaving() && is_over(process_->status().state);
      if (!is_orderly) log::warning("lost the link to {}: {}", process_->spec().name, reason);
      process_->detach(reason);
    } else if (!reason.empty()) {
      log::warning("dropped a connection to the link: {}", reason);
    }
    Sidecar& sidecar = sidecar_;
    RemoteProcess* left = has_joined_ ? process_ : nullptr;
    sidecar.connections_.remove_if([this](const Connection& one) { return &one == this; });
    if (left) sidecar.on_left(*left);
    sidecar.check_stopped();
  }

  Sidecar& sidecar_;
  std::unique_ptr<Channel> channel_;
  RemoteProcess* process_ = nullptr;
  bool has_joined_ = false;
  Timer silence_;
  Timer farewell_;
};

Sidecar::Sidecar(Scheduler& scheduler, logs::Store& store, state::CheckpointFile& file,
                 Duration drain_timeout, bool ships_lines)
    : scheduler_(scheduler),
      store_(store),
      file_(file),
      terms_{.release = std::string(version()), .drain_timeout = drain_timeout, .ships_lines = ships_lines},
      signal_spread_(scheduler, [this] { check_stopped(); }),
      give_up_(scheduler, [this] { check_stopped(); }) {}

Sidecar::~Sidecar() = default;

void Sidecar::accept(const OpenChannel& open) {
  if (connections_.size() < 2 * most_processes) connections_.emplace_back(*this, open);
}

Result<RemoteProcess*> Sidecar::admit(const Hello& hello) {
  if (hello.version != protocol_version) {
    return fail(
        "the shim speaks version {} of the link, and the sidecar, Pillion {}, speaks version {}; run the "
        "shim that the sidecar installs into the link's directory",
        hello.version, version(), protocol_version);
  }
  const config::Process& spec = hello.spec;
  if (const auto valid = config::parse::process_name({.items = {spec.name}}); valid != spec.name)
    return fail("\"{}\" is not a process name", excerpt(spec.name));
  for (const auto& [name, process] : processes_) {
    if (!process.is_attached()) continue;
    if (name == spec.name) return fail("another shim has the name \"{}\"; give each its own --name", name);
    if (const std::string* space = config::common_namespace(spec, process.spec()))
      return fail("{} serves {} too; give each shim its own namespaces, or use --replicas", name,
                  excerpt(*space));
  }
  if (!processes_.contains(spec.name) && processes_.size() >= most_processes)
    return fail("a sidecar takes {} processes at most", most_processes);
  if (!processes_.contains(spec.name))
    processes_.try_emplace(spec.name, scheduler_, store_, hello, file_.open(spec.name));
  RemoteProcess& process = processes_.at(spec.name);
  if (!terms_.ships_lines) process.leave_lines_to_readers();
  if (is_frozen_) process.freeze();
  return &process;
}

void Sidecar::join(RemoteProcess& process) {
  joined_[process.spec().name] = {&process, process.changed.subscribe([this] { changed.notify(); })};
  on_joined(process);
  process.leave_lines_to_readers();
  changed.notify();
}

std::vector<supervise::Process*> Sidecar::processes() const {
  const auto all = joined_ | std::views::values | std::views::transform(&Joined::process);
  return {all.begin(), all.end()};
}

supervise::Process* Sidecar::find(std::string_view name) const {
  const auto found = joined_.find(name);
  return found == joined_.end() ? nullptr : found->second.process;
}

void Sidecar::freeze() {
  is_frozen_ = true;
  Duration longest_stop{};
  for (auto& [name, process] : processes_) {
    process.freeze();
    longest_stop = std::max(longest_stop, process.spec().stop_timeout);
  }
  // Containers that are stopped together get their signals within about a second of each other.
  signal_spread_.after(1s);
  give_up_.after((2 * terms_.drain_timeout) + longest_stop + 30s);
  changed.notify();
}

void Sidecar::stop_all(std::function<void()> done) {
  stopped_ = std::move(done);
  check_stopped();
}

void Sidecar::kill_all(std::string_view /*reason*/) { give_up_.soon(); }

void Sidecar::check_stopped() {
  const bool waits =
      std::ranges::any_of(processes_ | std::views::values, [this](const RemoteProcess& process) {
        return process.is_attached() && (signal_spread_.pending() || process.is_leaving());
      });
  if (stopped_ && (!waits || !give_up_.pending())) std::exchange(stopped_, nullptr)();
}

}  // namespace pillion::link
