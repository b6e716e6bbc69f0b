#pragma once

#include "pinboard/wire.hpp"

namespace pillion::pinboard {

/// When the ids must be given up, unless a later grant moves these on.
struct Deadlines {
  Instant close_at{};  ///< No more requests are taken.
  Instant evict_at{};
  Instant force_at{};

  bool operator==(const Deadlines&) const = default;
};

/// The lease as a pure state machine: which call comes next, when, and how long the ids may live.
/// The caller makes a call once it is `due`, says so with `begin`, and ends it with `granted`, `refused`
/// or `abandon`. A lease counts from when its call was sent, so it never outlasts Pinboard's own count.
class Lease {
 public:
  enum class CallKind { registration, renewal };

  CallKind next_call() const {
    return renewable_ && !by_registering_ ? CallKind::renewal : CallKind::registration;
  }

  /// Nothing while a call is in flight, or once superseded. With `load_changed` the call comes early, unless
  /// the last one failed.
  std::optional<Instant> due(bool load_changed) const;

  /// Returns the call's timeout.
  Duration begin(Instant now);
  void granted(const Grant& grant, Instant now);
  void refused(const Refusal& refusal, Instant now, double chance);

  /// Lets the session run out: the next call is a registration, due at once. The deadlines stand.
  void abandon();
  /// Takes the session of an earlier Pillion as the previous one, unless there is a later.
  void inherit(SessionId session);
  /// Tries again after being superseded.
  void reinstate() { superseded_ = false; }

  /// Nothing before the first grant.
  std::optional<Deadlines> deadlines() const;
  /// Whether the last grant is young enough to hold ids under.
  bool good(Instant now) const;

  const std::optional<SessionId>& session() const { return session_; }
  std::optional<CallKind> in_flight() const { return in_flight_; }
  std::optional<Instant> confirmed_at() const { return confirmed_at_; }
  Duration length() const { return length_; }
  bool failing() const { return failures_ > 0; }
  bool abandoned() const { return abandoned_; }
  bool by_registering() const { return by_registering_; }
  bool superseded() const { return superseded_; }

 private:
  bool may_have_lost_ids(const Grant& renewal, Instant now) const;
  void lose_session(Instant now);
  void follow_drain(std::optional<Duration> left, Instant now);

  std::optional<SessionId> session_;
  Duration length_ = 15s;
  std::optional<Instant> confirmed_at_;
  std::optional<Instant> drain_ends_;
  Deadlines drain_;

  std::optional<CallKind> in_flight_;
  Instant sent_at_{};
  Instant due_{};
  unsigned failures_ = 0;

  bool renewable_ = false;
  bool ever_renewed_ = false;  ///< A renewal of the present session has succeeded.
  unsigned first_renewals_refused_ = 0;
  bool abandoned_ = false;
  bool by_registering_ = false;
  bool superseded_ = false;
};

}  // namespace pillion::pinboard
