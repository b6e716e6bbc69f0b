#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/log.hpp"

namespace pillion::test {

/// Collects Pillion's diagnostics while it lives.
class CapturedLog {
 public:
  CapturedLog() {
    log::configure({.sink = [this](log::Level, std::string_view line) { lines_.emplace_back(line); }});
  }
  CapturedLog(const CapturedLog&) = delete;
  CapturedLog& operator=(const CapturedLog&) = delete;
  ~CapturedLog() { log::configure({}); }

  const std::vector<std::string>& lines() const { return lines_; }

  /// How many lines hold this text.
  std::ptrdiff_t count(std::string_view text) const {
    return std::ranges::count_if(lines_, [&](const std::string& line) { return line.contains(text); });
  }

 private:
  std::vector<std::string> lines_;
};

}  // namespace pillion::test
