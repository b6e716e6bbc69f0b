#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "os/loop.hpp"

namespace pillion::cli::top {

/// One request to the control socket, on the loop, which destroying it withdraws. It speaks HTTP/1.0, so the
/// body is simply all that follows the head.
class Exchange {
 public:
  /// `on_end` is called once, later, with the status, or 0 if no answer came. It may destroy the Exchange.
  Exchange(
      os::Loop& loop, const std::string& socket, std::string_view method, std::string_view target,
      std::function<void(int status)> on_end, std::function<void()> on_more = [] {});

  /// What has come so far. The owner may cut it.
  std::string body;

 private:
  void read();

  std::function<void()> on_more_;
  int status_ = 0;
  std::optional<os::Watch> watch_;
  Timer end_;
};

}  // namespace pillion::cli::top
