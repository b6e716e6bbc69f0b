#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.hpp"
#include "config/value.hpp"

namespace pillion::config {

/// Collects what is wrong with a configuration, so that the user hears all of it at once.
class Problems {
 public:
  void add(const Origin& origin, std::string_view message);

  std::size_t count() const { return count_; }
  /// Further problems are only counted, so they are not worth a search for a suggestion.
  bool full() const;

  /// One problem a line, in the order of the files' lines.
  Error error() const;

 private:
  std::multimap<std::pair<std::string, unsigned>, std::string> kept_;  ///< By file and line.
  std::size_t count_ = 0;
};

/// The word that `typed` is likely a slip for, or an empty one.
std::string_view nearest(std::string_view typed, std::span<const std::string_view> words);

}  // namespace pillion::config
