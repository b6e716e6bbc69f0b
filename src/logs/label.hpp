#pragma once

#include <optional>
#include <string_view>

#include "base/text.hpp"

namespace pillion::logs {

/// A message, apart from the "[2] " that Pillion puts before each line of one of several children. A child's
/// own brackets cannot be told from that.
struct Labelled {
  std::string_view label{};
  std::string_view text{};

  explicit Labelled(std::string_view message) : text(message) {
    const std::size_t end =
        message.starts_with('[') ? message.substr(0, 264).find("] ") : std::string_view::npos;
    if (end == std::string_view::npos) return;
    label = message.substr(1, end - 1);
    text = message.substr(end + 2);
  }

  std::optional<unsigned> copy() const {
    return label.size() > 4 ? std::nullopt : parse_integer<unsigned>(label);
  }
};

}  // namespace pillion::logs
