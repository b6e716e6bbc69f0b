// Any text gives processes that each have a name and a command of one line, or problems.

#include <cstdlib>

#include "config/document.hpp"
#include "config/text.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace pillion::config;
  const auto text = plain_text({data, size});
  if (!text) return 0;
  Problems problems;
  for (const ProcessValues& process : parse_procfile(*text, "Procfile", 65000, problems).processes) {
    if (process.name.empty() || process.values.at("command").text().contains('\n')) std::abort();
  }
  return 0;
}
