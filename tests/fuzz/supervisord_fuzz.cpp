// Any text gives values that the settings can read, or a problem that says why not. What is written with
// references expands to what it stood for. Includes are left out, since they would lead all over the disk.

#include <cstdlib>

#include "config/expand.hpp"
#include "config/supervisord/pairs.hpp"
#include "config/supervisord/reader.hpp"
#include "config/text.hpp"
#include "config/variables.hpp"

namespace {

using namespace pillion::config;
using supervisord::Traced;

const Environment outer{{"A", "one"}, {"EMPTY", ""}, {"ODD", "'a, b=\"${c} $"}, {"HOME", "/home"}};

void check_round_trip(const Traced& value) {
  const auto look_up = [](std::string_view name) {
    return std::optional(ExpandedView{outer.find(name)->second});
  };
  std::size_t room = SIZE_MAX;
  const auto is_variable = [](const Traced::Part& part) { return part.kind != Traced::Kind::fixed; };
  const auto again = expand(value.with_references(is_variable), Syntax::toml, look_up, room);
  if (!again || again->value != value.text) std::abort();
}

void check_references(std::string_view text) {
  const auto value = supervisord::expand_percents(text, [](std::string_view name) {
    const auto found = outer.find(name);
    return found == outer.end()
               ? supervisord::Meaning{{"-7"}, true}
               : supervisord::Meaning{Traced::of_variable(name, found->second, Traced::Kind::outer)};
  });
  if (!value) return;
  check_round_trip(*value);
  const auto pairs = supervisord::parse_pairs(*value);
  if (!pairs) return;
  for (const auto& [name, one] : pairs->variables) check_round_trip(one);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const auto text = plain_text({data, size});
  if (!text) return 0;
  check_references(*text);

  Problems problems;
  supervisord::Ini ini;
  supervisord::parse_ini(*text, "/supervisord.conf", ini, problems);
  const Request request{.environment = outer};
  const Sources sources{.processes =
                            supervisord::read_sections(ini, outer, size % 2 == 0, problems).processes};
  for (const Process& process : resolve_processes(request, sources, {}, problems)) {
    if (problems.count() == 0 && (process.command.argv.empty() || process.command.through_shell))
      std::abort();
  }
  return 0;
}
