#pragma once

#include <functional>
#include <string>

#include "base/latest.hpp"
#include "base/result.hpp"

namespace pillion {

/// Where a token or password comes from: a variable's value, or a file.
struct SecretSource {
  std::string value{};
  std::string file{};

  bool empty() const { return value.empty() && file.empty(); }
  bool operator==(const SecretSource&) const = default;
};

/// The secret's present text, trimmed. Fails if it is empty or holds a control character.
Result<std::string> read_secret(const SecretSource& source);

/// A secret that may be rotated: a file is read again for each use.
class Secret {
 public:
  /// `learn` hears each new value, so that it can be hidden in logs.
  explicit Secret(const SecretSource& source, std::function<void(const std::string&)> learn = {});

  /// While the file is missing, unreadable or slow to read, the last good value. Empty if there never was
  /// one.
  const std::string& current();

 private:
  void take(Result<std::string> value);

  std::optional<Latest<Result<std::string>>> file_;
  std::function<void(const std::string&)> learn_;
  std::string last_;
};

}  // namespace pillion
