#include "config/draft.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "config/setting.hpp"

namespace pillion::config {
namespace {

Result<> check_shape(const Value& value, const Form& form) {
  if (value.is_list && !form.repeats() && form.shape != Shape::command)
    return fail("give one value, not a list");
  if (!value.is_list && trim(value.text()).empty()) return fail("is empty; give a value, or leave it out");
  if (std::ranges::any_of(value.items, [](const std::string& item) { return item.contains('\0'); })) {
    return fail("holds a NUL character; remove it");
  }
  return {};
}

Result<> read_value(const Value& value, const Field& field, Draft& draft) {
  if (auto shaped = check_shape(value, field.form); !shaped) return shaped;
  auto outcome = field.read(draft, value, field.form);
  if (outcome || !field.form.quotable || value.source == Source::dotenv) return outcome;
  return fail("\"{}\" is not valid; {}", excerpt(join(value.items, ", "), 80), outcome.error().message);
}

}  // namespace

void read_values(const Values& values, bool per_process, Draft& draft, Problems& problems) {
  for (const auto& [key, value] : values) {
    const auto outcome = read_value(value, find_setting(key, per_process)->field, draft);
    if (!outcome) problems.add(value.origin, outcome.error().message);
  }
}

}  // namespace pillion::config
