#include "pinboard/remembered_ids.hpp"

#include "base/codec.hpp"

namespace pillion::pinboard {

void fields(auto& io, RememberedIds::Record& record) { io("session", record.session)("ids", record.ids); }

RememberedIds::Record RememberedIds::recall(state::Checkpoint& checkpoint, std::string_view process) {
  const auto record = json::decode<Record>(checkpoint.recall(section));
  if (!record) checkpoint.set_aside(section, process);
  return record.value_or(Record{});
}

RememberedIds::RememberedIds(Scheduler& scheduler, state::Checkpoint& checkpoint,
                             std::function<Record()> present)
    : scheduler_(scheduler),
      checkpoint_(checkpoint),
      present_(std::move(present)),
      save_(scheduler, [this] { save(); }) {}

void RememberedIds::changed() {
  if (checkpoint_.is_kept()) save_.at(not_before_);
}

void RememberedIds::flush() {
  if (save_.pending()) save();
}

void RememberedIds::save() {
  save_.cancel();
  Record record = present_();
  const std::string text = record.ids.empty() ? "" : json::encode(std::move(record));
  checkpoint_.save(section, text, state::Checkpoint::When::soon);
  not_before_ = scheduler_.now() + 20ms + (text.size() * 2us);
}

}  // namespace pillion::pinboard
