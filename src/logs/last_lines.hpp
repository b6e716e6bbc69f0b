#pragma once

#include <string>
#include <string_view>

namespace pillion::logs {

/// The newest lines of a process, whether or not the store keeps any.
class LastLines {
 public:
  static constexpr std::size_t count = 50;

  /// Takes whole records.
  void add(std::string_view records);
  void clear() { records_ = {}; }

  /// Their messages, each with a newline.
  std::string text() const;

 private:
  std::string records_;
};

}  // namespace pillion::logs
