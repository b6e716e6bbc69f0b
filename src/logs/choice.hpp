#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "logs/lines.hpp"

namespace pillion::logs {

class Store;

/// The processes and copies that a Query's names stand for.
class Choice {
 public:
  /// Empty for all of them.
  using Copies = std::set<unsigned>;

  /// Fails if a name is unknown, or a pattern fits none.
  static Result<Choice> of(const std::vector<std::string>& names, Store& store);

  /// Nothing if the process is not chosen.
  std::optional<Copies> copies_of(const std::string& process) const;

 private:
  Result<> add(const std::string& name, Store& store);
  bool add_copies_fitting(const std::string& pattern, Store& store);

  std::set<std::string> whole_;
  std::map<std::string, Copies> copies_;
  std::vector<std::string> patterns_;
};

}  // namespace pillion::logs
