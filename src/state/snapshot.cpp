#include "state/snapshot.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "base/json.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "state/damage.hpp"

namespace pillion::state {
namespace {

bool nests_within(const json::Value& value, int levels) {
  const auto fits = [levels](const json::Value& inner) {
    return levels > 0 && nests_within(inner, levels - 1);
  };
  if (value.IsArray()) return std::all_of(value.Begin(), value.End(), fits);
  return !value.IsObject() || std::all_of(value.MemberBegin(), value.MemberEnd(),
                                          [&](const auto& member) { return fits(member.value); });
}

std::string text_of(const json::Value& section) {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer writer(buffer);
  if (!section.IsNull()) section.Accept(writer);
  return {buffer.GetString(), buffer.GetSize()};
}

/// Format 1 has one string for each process: what is now the section "core", with the intent as three flags.
void apply_format_1(const std::string& process, std::string_view text, Snapshot& snapshot) {
  const auto memo = json::parse(text);
  // One that cannot be read goes on as a string, for Core's client to complain of.
  if (!memo) return snapshot.apply(process, "core", json::Writer().value(text).take());
  const auto is_set = [&](std::string_view flag) { return json::bool_at(*memo, flag) == true; };
  const char* unless_stopped = is_set("resume") ? "run" : "nothing";
  json::Writer intent;
  intent.begin_object().field("want", is_set("stopped") ? "stop" : unless_stopped).field("by", "core");
  snapshot.apply(process, "intent", intent.field("failed", is_set("failed")).end_object().take());
  snapshot.apply(process, "core", std::string(trim(text)));
}

/// False, and nothing applied, if the text is damaged. Without `is_whole`, it must be of the same epoch.
bool apply_text(std::string_view text, bool is_whole, Snapshot& snapshot) {
  constexpr int deepest = 16;
  const auto document = json::parse(text);
  const json::Value* processes = document ? json::find(*document, "processes") : nullptr;
  if (!processes || !processes->IsObject() || !nests_within(*processes, deepest)) return false;
  const auto is_sound = [](const auto& one) { return one.value.IsString() || one.value.IsObject(); };
  if (!std::all_of(processes->MemberBegin(), processes->MemberEnd(), is_sound)) return false;

  const auto epoch = static_cast<std::uint64_t>(json::integer_at(*document, "epoch").value_or(0));
  if (!is_whole && epoch != snapshot.epoch) return true;
  snapshot.epoch = epoch;
  snapshot.worker = json::string_at(*document, "worker").value_or("");
  for (const auto& [name, sections] : processes->GetObject()) {
    const std::string process(*json::as_string(name));
    if (sections.IsString()) {
      apply_format_1(process, *json::as_string(sections), snapshot);
      continue;
    }
    for (const auto& [section, value] : sections.GetObject())
      snapshot.apply(process, std::string(*json::as_string(section)), text_of(value));
  }
  return true;
}

/// An error that passes must not get the file set aside.
Result<std::string> read_with_retries(const std::string& path) {
  constexpr std::size_t limit = std::size_t{256} << 20U;
  for (int tries = 1;; ++tries) {
    auto text = read_file(path, limit);
    if (text || text.error().code == ENOENT || text.error().code == EFBIG || tries == 8) return text;
  }
}

Snapshot read_snapshot(const std::string& path) {
  Snapshot snapshot;
  const auto whole = read_with_retries(path);
  if (whole ? !apply_text(*whole, true, snapshot) : whole.error().code != ENOENT) {
    set_aside(path, whole ? path + " is damaged" : whole.error().message, "earlier runs cannot be resumed");
  }

  const std::string changes_path = changes_beside(path);
  const auto changes = read_with_retries(changes_path);
  if (!changes && changes.error().code == ENOENT) return snapshot;
  // A last line with no end is a write that a crash cut short, so nobody has relied on it.
  const auto lines = changes ? std::string_view(*changes).substr(0, changes->rfind('\n') + 1) : "";
  bool is_sound = changes.has_value() && (snapshot.epoch != 0 || lines.empty());
  for (const std::string_view line : split(lines, '\n'))
    is_sound = apply_text(line, false, snapshot) && is_sound;
  if (is_sound) return snapshot;
  const char* trouble = snapshot.epoch == 0 ? "is of no use alone" : "is damaged";
  set_aside(changes_path, changes ? format("{} {}", changes_path, trouble) : changes.error().message,
            "some of the latest orders may be forgotten");
  std::ignore = replace_file(path, snapshot.encode());
  return snapshot;
}

}  // namespace

void Snapshot::apply(const std::string& process, const std::string& section, const std::string& text) {
  Sections& sections = processes[process];
  sections[section] = text;
  if (text.empty()) sections.erase(section);
  if (sections.empty()) processes.erase(process);
}

std::string Snapshot::encode() const {
  json::Writer out;
  out.begin_object().field("worker", worker).field("epoch", epoch).key("processes").begin_object();
  for (const auto& [name, sections] : processes) {
    out.key(name).begin_object();
    for (const auto& [section, text] : sections) out.key(section).raw(text.empty() ? "null" : text);
    out.end_object();
  }
  return out.end_object().end_object().take() + '\n';
}

Snapshot load_snapshot(const std::string& path, const std::string& worker) {
  Snapshot snapshot = read_snapshot(path);
  if (worker.empty()) return snapshot;
  if (!snapshot.worker.empty() && snapshot.worker != worker) {
    log::warning(
        "the state directory was last used by the worker \"{}\", whose runs \"{}\" cannot carry on; if the "
        "two are one, give it a fixed --worker-name",
        snapshot.worker, worker);
    const auto aside = [&](const std::string& name) { return format("{}.{:x}", path, stable_hash(name)); };
    std::ignore = replace_file(aside(snapshot.worker), snapshot.encode());
    const std::uint64_t epoch = snapshot.epoch;
    snapshot = read_snapshot(aside(worker));
    snapshot.epoch = epoch;
  }
  snapshot.worker = worker;
  return snapshot;
}

}  // namespace pillion::state
