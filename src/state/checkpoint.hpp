#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/observers.hpp"
#include "base/result.hpp"

namespace pillion::state {

/// JSON texts, each under the name of the part of Pillion that owns it. An empty text stands for none.
using Sections = std::map<std::string, std::string, std::less<>>;

/// What the next Pillion must know of one process, were this one to die now. It is kept in the state
/// directory, by a shim, or not at all. Saves arrive in order, and ahead of any line that is stored later.
/// Call from the loop's thread.
class Checkpoint {
 public:
  enum class When {
    now,
    soon,      ///< As `now`, but nobody waits for it.
    sometime,  ///< For progress that may be lost. Nobody waits for it.
  };
  /// Answers each save for `now` with one `settle`, later. A disk that hangs is answered with a failure.
  using Keeper = std::function<void(const std::string& section, const std::string& text, When)>;

  explicit Checkpoint(Sections recalled = {}, Keeper keeper = {})
      : sections_(std::move(recalled)), keeper_(std::move(keeper)) {}

  const Sections& sections() const { return sections_; }

  std::string recall(std::string_view section) const {
    const auto found = sections_.find(section);
    return found == sections_.end() ? "" : found->second;
  }

  void save(const std::string& section, const std::string& text, When when = When::now) {
    if (!keeper_ || recall(section) == text) return;
    keeper_(section, text, when);
    unsettled_ += when == When::now ? 1 : 0;
    sections_[section] = text;
  }

  /// For a section that its owner cannot read: says so, and renames it. Does nothing if there is none.
  void set_aside(const std::string& section, std::string_view process);

  bool is_kept() const { return keeper_ != nullptr; }
  bool is_saving() const { return unsettled_ > 0; }
  /// Whether what was saved last would survive a crash, once `is_saving` is over.
  const Result<>& outcome() const { return outcome_; }

  void settle(Result<> outcome) {
    outcome_ = std::move(outcome);
    if (--unsettled_ == 0) settled.notify();
  }

  /// For a shim, whose sidecar does the saving.
  void take_outcome(Result<> outcome) { outcome_ = std::move(outcome); }

  /// `is_saving` is over.
  Observers settled;

 private:
  Sections sections_;
  Keeper keeper_;
  unsigned unsettled_ = 0;
  Result<> outcome_;
};

}  // namespace pillion::state
