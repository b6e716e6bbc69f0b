// Any text gives variables that a child can be given, or problems.

#include <cstdlib>

#include "config/dotenv.hpp"
#include "config/text_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace pillion::config;
  const auto text = plain_text({data, size});
  if (!text) return 0;
  Problems problems;
  for (const auto& [name, assignment] : parse_dotenv(*text, ".env", {{"HOME", "/home"}}, problems)) {
    if (name.empty() || name.contains('=') || assignment.value.contains('\0')) std::abort();
  }
  return 0;
}
