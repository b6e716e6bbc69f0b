#include <algorithm>

#include "base/text.hpp"
#include "config/document.hpp"
#include "config/limits.hpp"

namespace pillion::config {
namespace {

/// Keys of which a process may have only one, so that its own takes the place of any among the defaults.
constexpr std::array<std::string_view, 4> rival_keys{"ready ready.http ready.tcp ready.exec ready.notify",
                                                     "live live.http live.tcp live.exec",
                                                     "stop_command stop_url", "evict_command evict_url"};

bool has_any(const Values& values, std::string_view keys) {
  return std::ranges::any_of(split(keys, ' '), [&](std::string_view key) { return values.contains(key); });
}

bool applies(std::string_view key, const Values& own, const Values& defaults) {
  return std::ranges::all_of(rival_keys, [&](std::string_view rivals) {
    if (is_listed(key, rivals)) return !has_any(own, rivals);
    const bool times_probe = key.contains('.') && rivals.starts_with(key.substr(0, key.find('.')));
    return !times_probe || has_any(own, rivals) || has_any(defaults, rivals);
  });
}

/// Of two pairs with one name, the later counts.
void put_pairs_before(const Value& first, Value& pairs) {
  pairs.items.insert(pairs.items.begin(), first.items.begin(), first.items.end());
  pairs.item_lines.insert(pairs.item_lines.begin(), first.item_lines.begin(), first.item_lines.end());
}

void inherit(const Values& defaults, ProcessValues& process) {
  Values inherited;
  for (const auto& [key, value] : defaults) {
    if (const auto own = process.values.find(key); own != process.values.end()) {
      if (key == "env" || key == "limits") put_pairs_before(value, own->second);
    } else if (applies(key, process.values, defaults)) {
      Value& copy = inherited[key] = value;
      copy.is_inherited = true;
      if (key == "after") std::erase(copy.items, process.name);
      if (key == "after") copy.is_list = true;
    }
  }
  process.values.merge(inherited);
}

}  // namespace

void apply_defaults(const Values& defaults, std::vector<ProcessValues>& processes, Problems& problems) {
  std::size_t bytes = 0;
  for (const auto& [key, value] : defaults) {
    for (const std::string& item : value.items) bytes += sizeof(std::string) + item.size();
    if (bytes * processes.size() <= limits::environment_bytes) continue;
    return problems.add(value.origin,
                        format("the defaults, counted once for each process, pass the limit of {} MiB",
                               limits::environment_bytes >> 20));
  }
  for (ProcessValues& process : processes) inherit(defaults, process);
}

}  // namespace pillion::config
