#pragma once

#include <map>
#include <memory>
#include <string>

#include "core/agent.hpp"
#include "core/batcher.hpp"
#include "core/operator_wire.hpp"

namespace pillion::core {

/// All the processes of a worker: what they put in a beat, and what they take from its reply.
class Roster {
 public:
  void add(const std::shared_ptr<Agent>& agent);
  void remove(std::string_view name);
  Agent* find(std::string_view name) const;
  bool empty() const { return agents_.empty(); }

  bool owes_lines() const;
  bool has_full_batch(BatchSize staged) const { return batcher_.is_full(staged); }

  bool needs_survey() const;
  void surveyed(const std::expected<Listing, RequestOutcome>& listing);

  struct Beat {
    std::string body;
    BatchSize lines;
  };
  /// Each is to be followed by `settle`.
  Beat compose(const config::Core& worker, bool last);
  void settle(BeatOutcome outcome, std::span<const Command> commands);

  /// Names, in one warning, those whose lines have come to stay local.
  void tell_of_local_lines(bool on_terminal);
  void tell_of_unsent_lines() const;

 private:
  std::map<std::string, std::shared_ptr<Agent>, std::less<>> agents_;
  Batcher batcher_;
};

}  // namespace pillion::core
