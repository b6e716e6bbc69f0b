#include "otlp/source.hpp"

#include "base/codec.hpp"
#include "base/text.hpp"
#include "logs/output.hpp"

namespace pillion::otlp {
namespace {

struct Saved {
  logs::LineNumber cursor = 0;
  std::string instance{};
  config::ProcessType type{};
  config::Capture capture{};
  std::string boot{};
};

void fields(auto& io, Saved& saved) {
  io("cursor", saved.cursor)("instance", saved.instance)("type", saved.type)("capture", saved.capture);
  io.if_any("boot", saved.boot);
}

}  // namespace

Source::Source(supervise::Process& process, Beginning beginning, std::string instance, std::string boot)
    : process_(process),
      reader_(process.lines().open_reader()),
      instance_(std::move(instance)),
      boot_(std::move(boot)) {
  const auto saved = json::decode<Saved>(process.checkpoint().recall(section));
  if (saved) {
    if (saved->boot == boot_) instance_ = printable(saved->instance);
    process.lines().skip_to(saved->cursor);
    next_ = std::min(saved->cursor, process.lines().end());
  } else {
    process.checkpoint().set_aside(section, process.spec().name);
    if (beginning == Beginning::next_line) next_ = process.lines().end();
  }
  reader_->release(next_);
  save(state::Checkpoint::When::soon);
}

std::optional<config::Process> Source::recall_spec(const std::string& name,
                                                   const state::Checkpoint& checkpoint) {
  return json::decode<Saved>(checkpoint.recall(section)).transform([&](const Saved& saved) {
    return config::Process{
        .name = name, .type = saved.type, .start = config::Start::on_command, .capture = saved.capture};
  });
}

std::optional<Source::Staged> Source::stage(std::string& body, Records& records, std::size_t bytes,
                                            std::uint64_t most, std::string_view host, WallTime now) {
  Staged staged;
  const auto has_room = [&] { return records.bytes() < bytes && staged.records < most; };
  const config::Capture capture = process_.spec().capture;
  logs::LineNumber& at = staged_next_ = next_;
  staged_levels_ = levels_;
  seen_end_ = process_.lines().end();
  while (at < process_.lines().end() && has_room()) {
    auto [first, text] = reader_->read(at, bytes);
    if (first == at && text.empty()) break;
    if (first > at) {
      const std::string note = format("{}dropped {} that could not be kept for OTLP", logs::note_prefix,
                                      counted(first - at, "line"));
      records.add(first - 1, {format_timestamp(now), logs::Source::err, note}, logs::Level::warning);
      staged = {staged.records + 1, staged.lost + (first - at), staged.gaps + 1};
    }
    for (at = first; !text.empty() && has_room(); ++at) {
      const logs::Record record = logs::Record::take(text);
      if (!logs::is_captured(capture, record.source) && !record.message.starts_with(logs::note_prefix))
        continue;
      records.add(at, record, staged_levels_.of(record));
      ++staged.records;
    }
  }
  records.move_to(body, process_.spec().name, instance_, host);
  return at == next_ ? std::nullopt : std::optional(staged);
}

void Source::advance() {
  next_ = staged_next_;
  levels_ = staged_levels_;
  reader_->release(next_);
  save(state::Checkpoint::When::sometime);
}

void Source::save(state::Checkpoint::When when) const {
  const config::Process& spec = process_.spec();
  process_.checkpoint().save(section, json::encode(Saved{next_, instance_, spec.type, spec.capture, boot_}),
                             when);
}

}  // namespace pillion::otlp
