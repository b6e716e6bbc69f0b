#include "link/messages.hpp"

#include <limits>
#include <utility>

#include "base/json.hpp"
#include "base/text.hpp"

namespace pillion::link {
namespace {

// Each message's name and fields are listed once, for both the Encoder and the Decoder. An enum comes with
// its last value.

void fields(auto& io, Offsets& offsets) {
  io("lineOffset", offsets.line)("runOffset", offsets.run)("childOffset", offsets.child);
}

void fields(auto& io, Hello& hello) {
  io.named("hello")("version", hello.version);
  if (hello.version != protocol_version) return;
  config::Process& spec = hello.spec;
  io("shimId", hello.shim_id)("memo", hello.memo)("firstLine", hello.first_line);
  io("name", spec.name)("type", spec.type, config::ProcessType::progressive);
  io("start", spec.start, config::Start::on_command)("capture", spec.capture, config::Capture::none);
  io("namespaces", spec.namespaces)("instances", spec.instances, config::Instances::per_id);
  io("stripPrefix", spec.strip_prefix)("idleTimeout", spec.idle_timeout)("stopTimeout", spec.stop_timeout);
  fields(io, hello.offsets);
}

void fields(auto& io, Update& update) {
  using namespace supervise;
  Status& status = update.status;
  io.named("update")("stopsHeard", update.stops_heard);
  io("state", status.state, State::failed)("phase", status.phase, Phase::terminating)("ready", status.ready);
  io("run", status.run)("firstLine", status.first_line)("child", status.child)("restarts", status.restarts);
  io("startedBy", status.started_by, Origin::cli)("stoppedBy", status.stopped_by, Origin::cli);
  io("pid", status.pid, os::Pid{std::numeric_limits<pid_t>::max()})("port", status.port);
  io("crashes", status.crashes)("since", status.since)("retryAt", status.retry_at);
  io("exitCode", status.exit_code)("exitSignal", status.exit_signal)("detail", status.detail);
}

void fields(auto& io, Welcome& welcome) {
  io.named("welcome")("sendFrom", welcome.send_from)("drainTimeout", welcome.drain_timeout);
  io("shipsLines", welcome.ships_lines);
  fields(io, welcome.offsets);
}

void fields(auto& io, Keep& keep) {
  io.named("keep")("memo", keep.memo)("releaseUpto", keep.release_upto)("confirm", keep.confirm);
}

void fields(auto& io, Done& done) { io.named("done")("error", done.error); }
void fields(auto& io, Leaving&) { io.named("leaving"); }
void fields(auto& io, Goodbye&) { io.named("goodbye"); }
void fields(auto& io, Refusal& refusal) { io.named("refusal")("reason", refusal.reason); }
void fields(auto& io, Start& start) { io.named("start")("origin", start.origin, supervise::Origin::cli); }
void fields(auto& io, Stop& stop) { io.named("stop")("origin", stop.origin, supervise::Origin::cli); }
void fields(auto& io, Restart& restart) { io.named("restart")("reason", restart.reason); }
void fields(auto& io, Signal& signal) { io.named("signal")("number", signal.number); }
void fields(auto& io, Drained&) { io.named("drained"); }
void fields(auto& io, Note& note) {
  io.named("note")("source", note.source, logs::Source::err)("text", note.text);
}
void fields(auto& io, KeepNewest& keep) { io.named("keepNewest")("bytes", keep.bytes); }
void fields(auto& io, Farewell&) { io.named("farewell"); }

/// No count or time comes near this, and sums of a few such numbers cannot overflow.
constexpr std::int64_t largest_number = std::int64_t{1} << 60U;

class Encoder {
 public:
  explicit Encoder(json::Writer& out) : out_(out) {}

  Encoder& named(std::string_view name) { return (*this)("kind", name); }

  Encoder& operator()(std::string_view key, const auto& value, const auto&... /*last*/) {
    out_.key(key);
    write(value);
    return *this;
  }

 private:
  template <typename T>
  void write(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      out_.value(std::to_underlying(value));
    } else {
      out_.value(value);
    }
  }
  template <typename T>
  void write(const std::optional<T>& value) {
    value ? write(*value) : void(out_.null());
  }
  void write(Duration duration) { out_.value(duration.count()); }
  void write(Instant instant) { write(instant.time_since_epoch()); }
  void write(const std::vector<std::string>& texts) {
    out_.begin_array();
    for (const std::string& text : texts) out_.value(text);
    out_.end_array();
  }

  json::Writer& out_;
};

class Decoder {
 public:
  explicit Decoder(const json::Value& object) : object_(object) {}

  bool ok() const { return ok_; }

  Decoder& named(std::string_view name) {
    ok_ = json::string_at(object_, "kind") == name;
    return *this;
  }

  Decoder& operator()(std::string_view key, auto& into, const auto&... last) {
    const json::Value* value = ok_ ? json::find(object_, key) : nullptr;
    ok_ = value && read(*value, into, last...);
    return *this;
  }

 private:
  static bool in_range(const json::Value& value, std::uint64_t last) {
    return value.IsUint64() && value.GetUint64() <= std::min<std::uint64_t>(last, largest_number);
  }

  template <std::integral T>
  static bool read(const json::Value& value, T& into) {
    if (!in_range(value, std::numeric_limits<T>::max())) return false;
    into = static_cast<T>(value.GetUint64());
    return true;
  }
  template <typename Enum>
  static bool read(const json::Value& value, Enum& into, Enum last) {
    if (!in_range(value, std::to_underlying(last))) return false;
    into = static_cast<Enum>(value.GetUint64());
    return true;
  }
  template <typename T>
  static bool read(const json::Value& value, std::optional<T>& into, const auto&... last) {
    return value.IsNull() || read(value, into.emplace(), last...);
  }
  static bool read(const json::Value& value, bool& into) {
    into = value.IsTrue();
    return value.IsBool();
  }
  static bool read(const json::Value& value, std::string& into) {
    into = json::as_string(value).value_or("");
    return value.IsString();
  }
  static bool read(const json::Value& value, Duration& into) {
    std::int64_t count = 0;
    const bool ok = read(value, count);
    into = Duration(count);
    return ok;
  }
  static bool read(const json::Value& value, Instant& into) {
    Duration since_boot{};
    const bool ok = read(value, since_boot);
    into = Instant(since_boot);
    return ok;
  }
  static bool read(const json::Value& value, std::vector<std::string>& into) {
    return value.IsArray() && std::all_of(value.Begin(), value.End(), [&](const json::Value& item) {
             return read(item, into.emplace_back());
           });
  }

  const json::Value& object_;
  bool ok_ = false;
};

template <typename Message>
std::string encode_any(Message& message) {
  json::Writer out;
  Encoder encoder(out.begin_object());
  std::visit([&](auto& alternative) { fields(encoder, alternative); }, message);
  return out.end_object().take();
}

template <typename... Alternatives>
Result<std::variant<Alternatives...>> decode_any(std::string_view text,
                                                 std::type_identity<std::variant<Alternatives...>>) {
  const auto document = json::parse(text);
  Result<std::variant<Alternatives...>> message = fail("a malformed message");
  const auto attempt = [&](auto alternative) {
    Decoder decoder(*document);
    fields(decoder, alternative);
    if (decoder.ok()) message = std::move(alternative);
  };
  if (document) (attempt(Alternatives{}), ...);
  return message;
}

}  // namespace

std::string encode(ShimMessage message) { return encode_any(message); }

std::string encode(SidecarMessage message) { return encode_any(message); }

Result<ShimMessage> decode_from_shim(std::string_view text) {
  return decode_any(text, std::type_identity<ShimMessage>());
}

Result<SidecarMessage> decode_from_sidecar(std::string_view text) {
  return decode_any(text, std::type_identity<SidecarMessage>());
}

}  // namespace pillion::link
