#include "link/disk_copy.hpp"

#include <utility>

#include "base/json.hpp"

namespace pillion::link {

DiskCopy::DiskCopy(Scheduler& scheduler, std::shared_ptr<state::Checkpoint> file)
    : file_(std::move(file)),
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

void DiskCopy::after_saves(std::function<void()> step) {
  if (waiting_.empty() && !file_->is_saving()) return step();
  if (waiting_.empty()) overdue_.after(patience);
  waiting_.push_back(std::move(step));
}

void DiskCopy::release() {
  overdue_.cancel();
  for (const auto& step : std::exchange(waiting_, {})) step();
}

}  // namespace pillion::link
