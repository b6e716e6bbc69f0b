#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"

/// What `pillion logs` shows: lines such as "2027-01-02T09:10:55.123456Z web | message", merged by time.
namespace pillion::logs {

struct Query {
  std::vector<std::string> names{};     ///< Empty for every process, also those added later.
  std::optional<std::uint64_t> last{};  ///< Begin this many lines before the end; else at the oldest.
  bool follow = false;                  ///< Go on with new lines for ever.
};

/// Call from the loop's thread, while the Hub lasts. It may be destroyed after the Hub.
class Browser {
 public:
  virtual ~Browser() = default;

  /// The next whole lines, never blocking, as http::Call::Source wants them: nothing when all is shown,
  /// and empty when there are none yet, in which case the `more` given to Hub::browse follows.
  virtual std::optional<std::string> pull() = 0;
};

/// Writes the lines in a journal to `fd`, blocking, and changes no file. It needs no running Pillion, and
/// does not follow. Fails if the journal cannot be read, has no process of a given name, or `fd` fails.
Result<> print_journal(const std::string& journal_dir, Query query, int fd);

}  // namespace pillion::logs
