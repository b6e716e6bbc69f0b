#include "link/remote_process.hpp"

#include <algorithm>
#include <utility>

#include "instances/codec.hpp"

namespace pillion::link {

using supervise::Phase;
using supervise::State;

RemoteProcess::RemoteProcess(Scheduler& scheduler, logs::Hub& hub, const Hello& first)
    : scheduler_(scheduler),
      hub_(hub),
      spec_(first.spec),
      lines_(*this, hub.output(spec_.name, spec_.capture).lines()),
      memo_(first.memo),
      shim_id_(first.shim_id),
      offsets_(first.offsets),
      next_line_(first.first_line),
      answer_alone_(scheduler, [this] {
        for (const Started& done : std::exchange(unanswered_, {})) done(fail("its container is not running"));
      }) {
  lines_.skip_to(offsets_.line + next_line_);
}

void RemoteProcess::attach(FrameStream& stream, const Hello& hello, Welcome welcome) {
  if (std::exchange(shim_id_, hello.shim_id) != hello.shim_id) {
    offsets_.run = status_.run;
    offsets_.child = status_.child;
    next_line_ = hello.first_line;
  }
  // Its next line follows whatever is here, the sidecar's own notes included.
  if (next_line_ > lines_.end()) lines_.skip_to(next_line_);
  offsets_.line = lines_.end() - next_line_;
  spec_ = hello.spec;
  hub_.output(spec_.name, spec_.capture);

  welcome.offsets = offsets_;
  welcome.send_from = next_line_;
  stream_ = &stream;
  stops_sent_ = 0;
  backlog_.emplace();
  backlog_bytes_ = 0;
  send(welcome);
  if (memo_ != hello.memo) keep(memo_, {});
}

void RemoteProcess::detach(std::string_view reason) {
  stream_ = nullptr;
  backlog_.reset();
  answer_alone_.soon();
  if (is_over(status_.state)) return;
  supervise::Status failed = status_;
  failed.state = State::failed;
  failed.phase = Phase::failed;
  failed.ready = false;
  failed.pid.reset();
  failed.retry_at.reset();
  failed.since = scheduler_.now();
  failed.detail =
      format("its shim vanished ({}); the container may have been killed for lack of memory", reason);
  lines_.note(logs::Source::err, failed.detail);
  publish(std::move(failed));
}

bool RemoteProcess::on_lines(std::string_view payload) {
  if (!backlog_) return import(payload);
  backlog_bytes_ += payload.size() + sizeof(std::string);
  backlog_->emplace_back(payload);
  return backlog_bytes_ <= FrameStream::longest_backlog;
}

bool RemoteProcess::import(std::string_view payload) {
  constexpr logs::LineNumber implausible = logs::LineNumber{1} << 60U;
  logs::LineNumber first = 0;
  if (!FrameStream::read_lines(payload, first) || first < next_line_ || first > implausible) return false;
  if (!hub_.import(spec_.name, offsets_.line + first, payload)) return false;
  next_line_ = lines_.end() - offsets_.line;
  return true;
}

bool RemoteProcess::on_report(std::string_view payload) {
  const auto report = instances::decode_report(payload);
  if (report && listener_) listener_(*report);
  return report.has_value();
}

bool RemoteProcess::on_update(const Update& update) {
  const supervise::Status before = status_;
  // A new container that has yet to start its command does not erase the failure of the last.
  if (update.status.run > 0) status_ = translate(update);

  const auto backlog = std::exchange(backlog_, std::nullopt).value_or(std::vector<std::string>());
  const bool imported =
      std::ranges::all_of(backlog, [this](const std::string& lines) { return import(lines); });
  status_.first_line = std::min(status_.first_line, lines_.end());
  if (status_ != before) changed.notify();
  return imported;
}

supervise::Status RemoteProcess::translate(const Update& update) const {
  supervise::Status status = update.status;
  status.run += offsets_.run;
  status.child += offsets_.child;
  status.first_line += offsets_.line;
  status.cli_stops = status_.cli_stops;  // They are counted here, as they are given.
  if (update.stops_heard < stops_sent_ && status.state == State::running) {
    status.state = State::stopping;
    status.stopped_by = status_.stopped_by;
  }
  return status;
}

bool RemoteProcess::on_done(const Done& done) {
  if (unanswered_.empty()) return false;
  const Started answer = std::move(unanswered_.front());
  unanswered_.pop_front();
  answer(done.error.empty() ? Result<>() : fail("{}", done.error));
  return true;
}

void RemoteProcess::start(supervise::Origin origin, Started started) {
  unanswered_.push_back(started ? std::move(started) : [](const Result<>&) {});
  attached() ? send(Start{origin}) : answer_alone_.soon();
}

void RemoteProcess::stop(supervise::Origin origin) {
  ++stops_sent_;
  send(Stop{origin});
  if (is_over(status_.state)) return;
  supervise::Status stopping = status_;
  stopping.state = State::stopping;
  stopping.note_stop(origin);
  publish(std::move(stopping));
}

void RemoteProcess::order(instances::Order order) {
  if (stream_) stream_->send(FrameKind::host, instances::encode(order));
}

void RemoteProcess::keep(std::string memo, std::function<void(const Result<>&)> kept) {
  memo_ = std::move(memo);
  const logs::LineNumber released = std::max(lines_.released, offsets_.line) - offsets_.line;
  send(Keep{.memo = memo_, .release_upto = released, .confirm = static_cast<bool>(kept)});
  if (!kept) return;
  // With no shim, the memo here is the only one that matters: the next shim is given it.
  unanswered_.emplace_back([kept = std::move(kept)](const Result<>&) { kept({}); });
  if (!attached()) answer_alone_.soon();
}

void RemoteProcess::send(SidecarMessage message) {
  if (stream_) stream_->send(FrameKind::message, encode(std::move(message)));
}

void RemoteProcess::publish(supervise::Status status) {
  status_ = std::move(status);
  changed.notify();
}

RemoteProcess::Mirror::Mirror(RemoteProcess& owner, logs::Lines& copy)
    : owner_(owner), copy_(copy), subscription_(copy.changed.subscribe([this] { changed.notify(); })) {}

std::unique_ptr<logs::Reader> RemoteProcess::Mirror::open_reader() {
  struct Relay final : logs::Reader {
    explicit Relay(Mirror& of) : mirror(of) {}
    logs::Excerpt read(logs::LineNumber from, std::size_t max_bytes) override {
      return mirror.reader_->read(from, max_bytes);
    }
    void release(logs::LineNumber upto) override {
      mirror.released = std::max(mirror.released, upto);
      mirror.reader_->release(upto);
    }
    void keep_only_newest(std::uint64_t bytes) override {
      mirror.reader_->keep_only_newest(bytes);
      mirror.owner_.send(KeepNewest{bytes});
    }
    Mirror& mirror;
  };
  return std::make_unique<Relay>(*this);
}

void RemoteProcess::Mirror::skip_to(logs::LineNumber number) {
  if (!owner_.attached()) copy_.skip_to(number);
}

void RemoteProcess::Mirror::note(logs::Source source, std::string_view text) {
  owner_.attached() ? owner_.send(Note{source, std::string(text)}) : copy_.note(source, text);
}

}  // namespace pillion::link
