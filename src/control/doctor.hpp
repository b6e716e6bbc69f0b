#pragma once

#include <functional>
#include <string>

#include "config/config.hpp"

namespace pillion::control {

struct Finding {
  enum class Verdict { ok, warning, fault };

  Verdict verdict;
  std::string subject;  ///< Such as "Core TLS".
  std::string text;
};

/// Tries the way to Core and to Pinboard, and Pinboard's way back, without disturbing a worker.
/// `running_status` is the status document of a Pillion that runs with this configuration, or empty.
/// It blocks, and reports each finding as it is made.
void examine(const config::Config& config, std::string_view running_status,
             const std::function<void(const Finding&)>& report);

}  // namespace pillion::control
