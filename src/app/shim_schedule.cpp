#include "app/shim_schedule.hpp"

#include "base/file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "guards/timetable.hpp"

namespace pillion::app {

std::unique_ptr<state::Checkpoint> open_shim_schedule(Executor& disk, const std::string& link,
                                                      const std::string& name) {
  using state::Checkpoint;
  constexpr std::size_t longest = 65536;
  const std::string path = format("{}/schedule-{:x}", link, stable_hash(name));
  auto checkpoint = std::make_unique<Checkpoint>();
  const auto keep = [&disk, path, self = checkpoint.get()](const std::string&, const std::string& text,
                                                           Checkpoint::When when) {
    disk.ask([path, text] { return replace_file(path, text); },
             [self, when](const Result<>& saved) {
               if (!saved) log::warning("the schedule was not saved: {}", saved.error().message);
               if (when == Checkpoint::When::now) self->settle(saved);
             });
  };
  *checkpoint = Checkpoint({{guards::Timetable::section, read_file(path, longest).value_or("")}}, keep);
  return checkpoint;
}

}  // namespace pillion::app
