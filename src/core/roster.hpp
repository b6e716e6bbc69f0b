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
  explicit Roster(const Outbox::Shared& outboxes) : outboxes_(outboxes) {}

  void add(const std::shared_ptr<Agent>& agent);
  void remove(std::string_view name);
  Agent* find(std::string_view name) const;
  bool empty() const { return agents_.empty(); }

  /// A runId is expected, or lines can be sent: with `beyond_one_beat`, more than the next beat can carry.
  bool has_more_to_send(bool beyond_one_beat) const;
  bool has_full_batch(BatchSize staged) const { return batcher_.is_full(staged); }

  bool has_unsaved_ack() const;

  bool needs_survey() const;
  void surveyed(const std::expected<Listing, RequestOutcome>& listing);
  /// Whether it has no process that the listing lacks.
  bool is_all_in(const Listing& listing) const;

  struct Contents {
    BatchSize lines{};
    bool has_news = false;  ///< A state or an ack that Core is not known to have.
    bool has_new_ack = false;
    bool has_left_out = false;  ///< Lines, for the sake of the news.
  };

  /// Writes a beat's body. Each is to be followed by `settle`.
  Contents compose(const config::Core& worker, bool last, std::string& body);
  /// Gives the time that Core took.
  Duration settle(BeatOutcome outcome, Duration round_trip, std::span<const Command> commands);

  /// Before the last beat: see Outbox::keep_only_last, which is for those whose lines no later Pillion sends.
  bool keep_only_last_lines(const std::function<bool(supervise::Process&)>& is_last_chance);

  void give_up_set_aside(const std::function<bool(supervise::Process&)>& is_last_chance);

  /// Names, in one warning, those whose lines have come to stay local.
  void tell_of_local_lines(bool on_terminal);
  void tell_of_unsent_lines() const;

 private:
  std::map<std::string, std::shared_ptr<Agent>, std::less<>> agents_;
  const Outbox::Shared& outboxes_;
  Batcher batcher_;
  bool has_left_out_ = false;
};

}  // namespace pillion::core
