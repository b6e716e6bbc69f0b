#include "link/shim.hpp"

#include <utility>

#include "base/backoff.hpp"
#include "base/log.hpp"
#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "instances/codec.hpp"
#include "os/random.hpp"
#include "os/socket.hpp"

namespace pillion::link {
namespace {

constexpr std::size_t lines_per_frame = std::size_t{128} << 10U;
/// A sidecar may take a few seconds to come up, which is worth no warning.
constexpr unsigned quiet_attempts = 15;

}  // namespace

Shim::Shim(os::Loop& loop, const std::string& directory)
    : loop_(loop),
      socket_(socket_in(directory)),
      id_(os::random_hex(8)),
      retry_(loop, [this] { connect(); }),
      pump_(loop, [this] { send_lines(lines_per_frame); }),
      give_up_(loop, [this] {
        log::warning("the sidecar did not confirm that Core has the last lines");
        finish();
      }) {}

void Shim::serve(instances::Hosted& hosted, supervise::Context& context) {
  process_ = hosted.process.get();
  host_ = hosted.host.get();
  context_ = &context;
  reader_ = process_->lines().open_reader();
  status_changes_ = process_->changed.subscribe([this] { send_status(); });
  new_lines_ = process_->lines().changed.subscribe([this] {
    if (welcome_) pump_.soon();
  });
  if (host_) {
    host_->listen([this](const instances::Report& report) {
      if (welcome_) stream_->send(FrameKind::host, instances::encode(report));
    });
  }
  connect();
}

void Shim::announce_leaving() {
  leaving_ = true;
  send(Leaving{});
}

void Shim::hand_over(std::function<void()> done) {
  handed_over_ = std::move(done);
  give_up_.after(hand_over_patience);
  send(Goodbye{});
}

void Shim::finish() {
  give_up_.cancel();
  if (handed_over_) std::exchange(handed_over_, nullptr)();
}

void Shim::connect() {
  auto socket = os::connect_unix(socket_);
  if (!socket) {
    if (failed_attempts_ == quiet_attempts)
      complain("still waiting for the sidecar: " + socket.error().message);
    return retry_.after(backoff_delay(10ms, 500ms, failed_attempts_++, loop_.chance()));
  }
  stream_ = std::make_unique<FrameStream>(
      loop_, std::move(*socket),
      FrameStream::Events{
          .frame = [this](FrameKind kind, std::string_view payload) { return on_frame(kind, payload); },
          .closed = [this](const std::string& reason) { on_closed(reason); },
          .drained = [this] { pump_.soon(); }});
  stream_->send(FrameKind::message, encode(Hello{.shim_id = id_,
                                                 .spec = process_->spec(),
                                                 .offsets = offsets_,
                                                 .memo = memo_,
                                                 .first_line = released_}));
}

void Shim::on_closed(const std::string& reason) {
  const bool was_linked = welcome_.has_value();
  if (was_linked)
    complain(format("lost the sidecar ({}); the command runs on, and its lines are kept", reason));
  stream_.reset();
  welcome_.reset();
  stops_heard_ = 0;
  context_->drain_timeout = {};  // With no proxy there is nothing to drain.
  process_->drained();
  retry_.after(was_linked ? 50ms : 1s);
}

void Shim::complain(const std::string& problem) {
  if (std::exchange(complaint_, problem) != problem) log::warning("{}", problem);
}

bool Shim::on_frame(FrameKind kind, std::string_view payload) {
  if (kind == FrameKind::host) {
    auto order = instances::decode_order(payload);
    if (order && host_) host_->order(std::move(*order));
    return order && host_ != nullptr;
  }
  const auto message = decode_from_sidecar(payload);
  if (kind != FrameKind::message || !message) return false;
  const bool is_greeting =
      std::holds_alternative<Welcome>(*message) || std::holds_alternative<Refusal>(*message);
  if (is_greeting == welcome_.has_value()) return false;
  obey(*message);
  return true;
}

void Shim::obey(const SidecarMessage& message) {
  const Overloaded obey{
      [this](const Refusal& refusal) {
        complain("the sidecar refuses this shim: " + refusal.reason);
        finish();
      },
      [this](const Welcome& welcome) { on_welcome(welcome); },
      [this](const Start& start) {
        process_->start(start.origin, [this](const Result<>& started) {
          send(Done{started ? "" : printable(started.error().message)});
        });
      },
      [this](const Stop& stop) {
        ++stops_heard_;
        process_->stop(stop.origin);
        send_status();
      },
      [this](const Restart& restart) { process_->restart(restart.reason); },
      [this](const Signal& signal) { process_->signal(signal.number); },
      [this](const Drained&) { process_->drained(); },
      [this](const Note& note) { process_->lines().note(note.source, note.text); },
      [this](const Keep& keep) { on_keep(keep); },
      [this](const KeepNewest& keep) { reader_->keep_only_newest(keep.bytes); },
      [this](const Farewell&) { finish(); },
  };
  std::visit(obey, message);
}

void Shim::on_welcome(const Welcome& welcome) {
  welcome_ = welcome;
  offsets_ = welcome.offsets;
  next_line_ = welcome.send_from;
  context_->drain_timeout = welcome.drain_timeout;
  reader_->keep_only_newest(0);
  failed_attempts_ = 0;
  if (!std::exchange(complaint_, {}).empty()) log::info("linked to the sidecar");
  send_status();
  if (leaving_) send(Leaving{});
  if (handed_over_) send(Goodbye{});
}

void Shim::on_keep(const Keep& keep) {
  memo_ = keep.memo;
  release(keep.release_upto);
  if (keep.confirm) send(Done{});
}

void Shim::release(logs::LineNumber upto) {
  released_ = std::clamp(upto, released_, std::max(released_, process_->lines().end()));
  reader_->release(released_);
}

void Shim::send_lines(std::size_t backlog_limit) {
  if (!welcome_) return;
  logs::Lines& lines = process_->lines();
  while (next_line_ < lines.end() && stream_->backlog() < backlog_limit) {
    const logs::Excerpt excerpt = reader_->read(next_line_, lines_per_frame);
    stream_->send_lines(excerpt.first, excerpt.records);
    next_line_ = excerpt.first + static_cast<std::uint64_t>(std::ranges::count(excerpt.records, '\n'));
    if (excerpt.records.empty()) break;
  }
  if (!welcome_->ships_lines) release(next_line_);
}

void Shim::send_status() {
  supervise::Status status = process_->status();
  status.detail = printable(status.detail);
  send(Update{std::move(status), stops_heard_});
}

void Shim::send(ShimMessage message) {
  if (!welcome_) return;
  send_lines(FrameStream::longest_backlog);
  stream_->send(FrameKind::message, encode(std::move(message)));
}

}  // namespace pillion::link
