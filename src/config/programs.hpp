#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace pillion::config {

/// Says whether programs could be started, without starting them. It blocks, and looks at each file once.
/// An error has the code EACCES if this user may not look, so that nothing is known.
class Programs {
 public:
  /// How a child would look for a program.
  struct Search {
    std::string dir{};
    std::optional<std::string_view> path_variable{};
    bool as_other_user = false;  ///< Then a file counts as executable if anybody may execute it.
  };

  Result<> check(const std::string& program, const Search& search);

 private:
  struct File {
    int error = 0;  ///< From stat.
    bool is_regular = false;
    bool anybody_may_execute = false;
    bool we_may_execute = false;
    std::string interpreter_line{};  ///< What follows "#!".
  };

  const File& file_at(const std::string& path, const Search& search);
  /// The first path that holds the program and may be executed. An error has the code ENOENT if none exists.
  Result<std::string> find(const std::string& program, const Search& search);
  Result<> check_interpreter(const std::string& path, const Search& search);

  std::map<std::string, File> files_;
};

}  // namespace pillion::config
