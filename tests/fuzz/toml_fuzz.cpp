// Any text gives values that the settings can read, or a problem that says why not.

#include <cstdlib>

#include "config/draft.hpp"
#include "config/text_file.hpp"
#include "config/toml_file.hpp"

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
  for (const ProcessValues& process : document->processes) read_values(process.values, true, draft, problems);
  return 0;
}
