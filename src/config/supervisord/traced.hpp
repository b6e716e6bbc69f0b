#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace pillion::config::supervisord {

/// A text that knows which of its parts came from variables, so that it can be written with references.
struct Traced {
  enum class Kind {
    outer,  ///< A variable of Pillion's environment.
    own,    ///< A variable as the process gets it.
    fixed,  ///< Something that no reference can stand for.
  };
  struct Part {
    std::size_t at = 0;
    std::size_t size = 0;
    std::string name{};
    Kind kind = Kind::outer;
    bool is_unknown = false;  ///< It needs a variable that is not set, which only `import` lets pass.
  };

  std::string text{};
  std::vector<Part> parts{};  ///< In order. They may be empty, and do not overlap.

  static Traced of_variable(std::string_view name, std::string value, Kind kind, bool is_unknown = false);

  void append(const Traced& other);
  /// In bytes, roughly.
  std::size_t cost() const;
  bool is_unknown() const;
  bool is_just(std::string_view name) const;

  /// In the syntax of `expand`: each part that `keeps` accepts is a reference, and all else is plain.
  std::string with_references(const std::function<bool(const Part&)>& keeps) const;
};

using TracedVariables = std::map<std::string, Traced, std::less<>>;

/// What a name between "%(" and ")" stands for.
struct Meaning {
  Traced value{};
  bool is_number = false;
};
using FindMeaning = std::function<Result<Meaning>(std::string_view name)>;

/// Replaces "%%", "%(name)s" and the like of "%(name)02d", as Python's % does. An error holds no value.
Result<Traced> expand_percents(std::string_view text, const FindMeaning& find);

}  // namespace pillion::config::supervisord
