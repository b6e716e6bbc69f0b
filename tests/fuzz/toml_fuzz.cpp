// Any text gives values that the settings can read, or a problem that says why not.

#include <cstdlib>

#include "config/commands.hpp"
#include "config/document.hpp"
#include "config/setting.hpp"
#include "config/text.hpp"
#include "config/typography.hpp"
#include "config/variables.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace pillion::config;
  const auto text = plain_text({data, size});
  if (!text) return 0;
  Problems problems;
  auto document = parse_toml(*text, "pillion.toml", "/", problems);
  if (!document && problems.error().message.empty()) std::abort();
  if (!document) document = Document{.globals = salvage_toml(*text, "/")};
  Draft draft;
  read_values(document->globals, false, draft, problems);
  const Environment from_files{{"EMPTY", ""}};
  const Environment outer{{"HOME", "/home"}};
  for (const ProcessValues& process : document->processes) {
    read_values(process.values, true, draft, problems);
    for (const WrittenCommand& written : commands_of(draft.process, process)) typo_in(written.command);
    std::size_t room = 1 << 16;
    for (const auto& [name, value] : expand_env_table(draft.process, from_files, outer, room)) {
      if (value ? value->value.contains('\0') : value.error().message.empty()) std::abort();
    }
  }
  return 0;
}
