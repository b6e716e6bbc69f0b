#include "state/checkpoint.hpp"

#include "base/log.hpp"

namespace pillion::state {

void Checkpoint::set_aside(const std::string& section, std::string_view process) {
  const std::string text = recall(section);
  if (text.empty()) return;
  const std::string aside = section + ".damaged";
  log::warning(R"(the section "{}" of {} in state.json cannot be read; it is set aside there as "{}")",
               section, process, aside);
  save(aside, text, When::sometime);
  save(section, "", When::soon);
}

}  // namespace pillion::state
