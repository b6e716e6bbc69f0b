#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/memo.hpp"
#include "core/spans.hpp"
#include "core/wire.hpp"

namespace pillion::core {

/// What the next Pillion must know of a process, were this one to die now.
struct Facts {
  std::optional<Token> ack{};       ///< None until Core has answered.
  std::optional<Token> starting{};  ///< A start whose child may or may not have been spawned.
  std::vector<RunId> begun{};       ///< The latest runs that must not be begun again, oldest first.
  std::uint64_t run = 0;            ///< The `Status::run` that all this is about.
  std::uint64_t child = 0;          ///< The `Status::child` while `starting`.
  bool stopped = false;             ///< Its last command was a stop from Core.
  bool failed = false;              ///< It failed, or would have been interrupted.
  bool resume = false;              ///< Core started it, and it is meant to run still.
  bool awaits_name = false;         ///< Its latest run is still to be opened in Core.
  bool asked = false;               ///< Core may have been asked to do that.
  /// Where its lines ended when Pillion shut down. Any beyond were stored by a Pillion without Core.
  std::optional<logs::LineNumber> parted_at{};

  bool operator==(const Facts&) const = default;
};

struct Memo {
  Facts facts{};
  std::vector<Span> spans{};
  logs::LineNumber cursor = 0;  ///< Core needs no line below it.

  bool operator==(const Memo&) const = default;
};

std::string write_memo(const Memo& memo);
std::optional<Memo> read_memo(std::string_view text);

/// Keeps the memo of one process up to date, and knows whether it is safe yet.
class Ledger {
 public:
  /// `settled` is called when the last write under way has ended. With no keeper nothing is ever written.
  Ledger(MemoKeeper* keeper, std::function<void(const Result<>&)> settled);

  std::optional<Memo> recall(std::string_view process);

  /// Writes durably, unless the facts and the last span are those of the last write.
  void record(const Facts& facts, const Spans& spans, logs::LineNumber cursor);
  void record_progress(const Spans& spans, logs::LineNumber cursor);

  bool has_keeper() const { return keeper_ != nullptr; }
  bool writing() const { return *writes_ > 0; }

 private:
  MemoKeeper* keeper_;
  std::function<void(const Result<>&)> settled_;
  std::optional<Memo> written_;
  std::shared_ptr<unsigned> writes_ = std::make_shared<unsigned>(0);  ///< Their callbacks may outlive us.
};

}  // namespace pillion::core
