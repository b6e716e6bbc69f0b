#include "link/disk_copy.hpp"

#include <utility>

#include "base/json.hpp"

namespace pillion::link {

DiskCopy::DiskCopy(Scheduler& scheduler, std::shared_ptr<state::Checkpoint> file)
    : scheduler_(scheduler),
      file_(std::move(file)),
      overdue_(scheduler, [this] { release(); }),
      on_saved_(file_->settled.subscribe([this] { release(); })) {}

state::Sections DiskCopy::recall() const {
  state::Sections sections;
  for (const auto& [name, quoted] : file_->sections()) {
    if (const auto text = json::parse(quoted)) sections[name] = json::as_string(*text).value_or("");
  }
  return sections;
}

void DiskCopy::save(const std::string& section, const std::string& text, state::Checkpoint::When when) {
  if (section != "intent" && section != "core") return;
  // It may have come from a shim, so it is quoted, and cannot damage the file.
  file_->save(section, text.empty() ? "" : json::Writer().value(text).take(), when);
}

std::string DiskCopy::why_unsaved() const {
  if (file_->is_saving()) return "the link's volume does not answer";
  return outcome() ? "" : outcome().error().message;
}

void DiskCopy::after_saves(std::function<void()> step, Duration longest_wait) {
  if (waiting_.empty() && !file_->is_saving()) return step();
  if (waiting_.empty()) waiting_since_ = scheduler_.now();
  if (waiting_.empty() || longest_wait > patience) overdue_.at(waiting_since_ + longest_wait);
  waiting_.push_back(std::move(step));
}

void DiskCopy::release() {
  overdue_.cancel();
  for (const auto& step : std::exchange(waiting_, {})) step();
}

}  // namespace pillion::link
