#include "link/sidecar.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "config/parse.hpp"

namespace pillion::link {

/// One connection.
class Sidecar::Session {
 public:
  Session(Sidecar& sidecar, Fd socket)
      : sidecar_(sidecar),
        stream_(
            sidecar.loop_, std::move(socket),
            {.frame = [this](FrameKind kind, std::string_view payload) { return on_frame(kind, payload); },
             .closed = [this](const std::string& reason) { on_closed(reason); }}),
        silence_(sidecar.loop_, [this] { stream_.close("it did not introduce itself"); }),
        farewell_(sidecar.loop_, [this] { bid_farewell(); }) {
    silence_.after(10s);
  }

  bool joined() const { return joined_; }
  bool leaving() const { return leaving_; }

 private:
  bool on_frame(FrameKind kind, std::string_view payload) {
    const bool greeted = process_ != nullptr;
    if (kind == FrameKind::lines) return greeted && process_->on_lines(payload);
    if (kind == FrameKind::host) return greeted && process_->on_report(payload);
    const auto message = decode_from_shim(payload);
    if (!message || std::holds_alternative<Hello>(*message) == greeted) return false;
    const Overloaded handle{
        [this](const Hello& hello) { return on_hello(hello); },
        [this](const Update& update) { return on_update(update); },
        [this](const Done& done) { return process_->on_done(done); },
        [this](const Leaving&) { return leaving_ = true; },
        [this](const Goodbye&) {
          farewell_.soon();
          return joined_;
        },
    };
    return std::visit(handle, *message);
  }

  bool on_hello(const Hello& hello) {
    const auto admitted = sidecar_.admit(hello);
    if (!admitted) {
      const std::string& reason = admitted.error().message;
      if (std::exchange(sidecar_.last_refusal_, reason) != reason) log::warning("refused a shim: {}", reason);
      stream_.send(FrameKind::message, encode(Refusal{reason}));
      stream_.close("");
      return true;
    }
    process_ = *admitted;
    process_->attach(
        stream_, hello,
        {.drain_timeout = sidecar_.options_.drain_timeout, .ships_lines = sidecar_.options_.ships_lines});
    return true;
  }

  bool on_update(const Update& update) {
    if (!process_->on_update(update)) return false;
    if (std::exchange(joined_, true)) return true;
    silence_.cancel();
    log::info("{} is linked", process_->spec().name);
    sidecar_.options_.joined(*process_);
    return true;
  }

  /// Asks again until the shim gives up, which is within seconds.
  void bid_farewell() {
    if (!sidecar_.options_.settled(*process_)) return farewell_.after(10ms);
    stream_.send(FrameKind::message, encode(Farewell{}));
  }

  void on_closed(const std::string& reason) {
    if (process_) {
      const bool orderly = leaving_ && is_over(process_->status().state);
      if (!orderly) log::warning("lost the link to {}: {}", process_->spec().name, reason);
      process_->detach(reason);
    } else if (!reason.empty()) {
      log::warning("dropped a connection to the link: {}", reason);
    }
    Sidecar& sidecar = sidecar_;
    RemoteProcess* left = joined_ ? process_ : nullptr;
    sidecar.sessions_.remove_if([this](const auto& session) { return session.get() == this; });
    if (left) sidecar.options_.left(*left);
  }

  Sidecar& sidecar_;
  FrameStream stream_;
  RemoteProcess* process_ = nullptr;
  bool joined_ = false;
  bool leaving_ = false;
  Timer silence_;
  Timer farewell_;
};

Sidecar::Sidecar(os::Loop& loop, Fd listener, logs::Hub& hub, Options options)
    : loop_(loop),
      hub_(hub),
      options_(std::move(options)),
      acceptor_(loop, std::move(listener), [this](Fd socket) { accept(std::move(socket)); }) {}

Sidecar::~Sidecar() = default;

std::size_t Sidecar::linked() const { return std::ranges::count_if(sessions_, &Session::joined); }

std::size_t Sidecar::leaving() const { return std::ranges::count_if(sessions_, &Session::leaving); }

void Sidecar::accept(Fd socket) {
  if (sessions_.size() < 2 * most_processes)
    sessions_.push_back(std::make_unique<Session>(*this, std::move(socket)));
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
    if (!process.attached()) continue;
    if (name == spec.name) return fail("another shim has the name \"{}\"; give each its own --name", name);
    if (!spec.namespaces.empty() && !process.spec().namespaces.empty()) {
      return fail("only one process of a sidecar may have namespaces, and {} has", name);
    }
  }
  if (!processes_.contains(spec.name) && processes_.size() >= most_processes) {
    return fail("a sidecar takes {} processes at most", most_processes);
  }
  return &processes_.try_emplace(spec.name, loop_, hub_, hello).first->second;
}

}  // namespace pillion::link
