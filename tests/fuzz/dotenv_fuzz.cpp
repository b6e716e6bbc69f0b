// Any text gives variables that a child can be given, or problems. A copy of a secret is always marked.

#include <cstdlib>

#include "config/dotenv.hpp"
#include "config/text.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace pillion::config;
  const auto text = plain_text({data, size});
  if (!text) return 0;
  Problems problems;
  // Plain text has no CR, so one in a value is the secret, or else comes from an escape.
  const Environment outer{{"HOME", "/home"}, {"EMPTY", ""}, {"SYNAPSYS_CORE_TOKEN", "\r"}};
  const bool makes_cr = text->contains("\\r");
  for (const auto& [name, assignment] : parse_dotenv(*text, ".env", outer, problems)) {
    if (!makes_cr && assignment.value.contains('\r') && assignment.secret.empty()) std::abort();
    if (name.empty() || name.contains('=') || assignment.value.contains('\0')) std::abort();
  }
  return 0;
}
