#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.hpp"
#include "config/value.hpp"

namespace pillion::config {

/// Collects what is wrong with a configuration, so that the user hears all of it at once.
class Problems {
 public:
  void add(const Origin& origin, std::string_view message) { errors_.add(origin, message); }
  /// For what is doubtful but may be intended. A warning is not counted, and does not fail the load.
  void warn(const Origin& origin, std::string_view message) { warnings_.add(origin, message); }

  std::size_t count() const { return errors_.count; }
  /// Further problems are only counted, so they are not worth a search for a suggestion.
  bool full() const;

  /// One problem a line, in the order of the files' lines.
  Error error() const;
  std::vector<std::string> warnings() const { return warnings_.lines("more warning"); }

 private:
  struct List {
    std::multimap<std::pair<std::string, unsigned>, std::string> kept{};  ///< By file and line.
    std::size_t count = 0;  ///< With the repeats, which are not shown.
    std::size_t repeats = 0;

    void add(const Origin& origin, std::string_view message);
    std::vector<std::string> lines(std::string_view noun_for_rest) const;
  };

  List errors_;
  List warnings_;
};

/// The word that `typed` is probably a misspelling of. Empty if there is none.
std::string_view nearest(std::string_view typed, std::span<const std::string_view> words);

}  // namespace pillion::config
