#include "http/timeout_list.hpp"

namespace pillion::http {

void TimeoutList::Member::leave() {
  if (list_ == nullptr) return;
  (older_ ? older_->newer_ : list_->oldest_) = newer_;
  (newer_ ? newer_->older_ : list_->newest_) = older_;
  --list_->size_;
  list_ = nullptr;
}

TimeoutList::TimeoutList(Scheduler& scheduler, Duration timeout)
    : scheduler_(scheduler), timeout_(timeout), timer_(scheduler, [this] { expire(); }) {}

void TimeoutList::add(Member& member) {
  if (member.list_ == this) return;
  member.leave();
  member.list_ = this;
  member.older_ = newest_;
  member.newer_ = nullptr;
  member.joined_ = scheduler_.now();
  (newest_ ? newest_->newer_ : oldest_) = &member;
  newest_ = &member;
  ++size_;
  if (!timer_.pending()) timer_.at(oldest_->joined_ + timeout_);
}

void TimeoutList::expire() {
  const Instant cutoff = scheduler_.now() - timeout_;
  // Counted, so that one that joins again at once waits for the next turn.
  for (std::size_t left = size_; left > 0 && oldest_ && oldest_->joined_ <= cutoff; --left) {
    Member& member = *oldest_;
    member.leave();
    member.on_expired();
  }
  if (oldest_) timer_.at(oldest_->joined_ + timeout_);
}

}  // namespace pillion::http
