#pragma once

#include <cstdint>

#include "state/checkpoint.hpp"

/// The checkpoints of all processes, as they lie in a state directory. `state.json` holds them whole, and
/// each line of `state.json.changes` has the same shape, but only the sections that one write changed:
///
///     {"worker":"w","epoch":7,"processes":{"web":{"intent":{...},"core":{...}}}}
///
/// A section that is null is deleted. Changes count only if they have the epoch of `state.json`, so writing
/// that file anew puts an end to them at a stroke.
namespace pillion::state {

struct Snapshot {
  std::string worker{};  ///< Its name in Core, or empty if it has never had one.
  std::uint64_t epoch = 0;
  std::map<std::string, Sections, std::less<>> processes{};

  void apply(const std::string& process, const std::string& section, const std::string& text);
  /// One line.
  std::string encode() const;
};

inline std::string changes_beside(const std::string& path) { return path + ".changes"; }

/// Reads `state.json`, of any format, and its changes. Blocks. A damaged file is named in a warning and kept
/// under another name. So is that of another worker, whose runs Core would not know under this name; it is
/// taken up again if that worker returns. An empty `worker` stands for whichever was here last.
Snapshot load_snapshot(const std::string& path, const std::string& worker);

}  // namespace pillion::state
