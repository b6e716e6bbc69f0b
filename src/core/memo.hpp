#pragma once

#include <functional>
#include <string>

#include "base/result.hpp"

namespace pillion::core {

/// Keeps, for one process, the little that Core's client must still know after a restart of Pillion:
/// in the state directory, or with a shim. The memo is a JSON object that only the client reads.
class MemoKeeper {
 public:
  virtual ~MemoKeeper() = default;

  /// What an earlier Pillion left, or empty.
  virtual std::string recall() const = 0;

  /// Replaces the memo, ahead of any line stored later. `kept` is called once, later, when the memo would
  /// survive a crash, or with the reason why it will not; a stalled disk is such a reason. A memo without
  /// `kept` only records progress, and may be written late or never.
  virtual void keep(std::string memo, std::function<void(const Result<>&)> kept) = 0;
};

}  // namespace pillion::core
