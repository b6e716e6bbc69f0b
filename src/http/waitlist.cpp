#include "http/waitlist.hpp"

namespace pillion::http {

void Waitlist::Member::leave() {
  if (list_ == nullptr) return;
  (older_ ? older_->newer_ : list_->oldest_) = newer_;
  (newer_ ? newer_->older_ : list_->newest_) = older_;
  --list_->size_;
  list_ = nullptr;
}

Waitlist::Waitlist(Scheduler& scheduler, Duration patience)
    : scheduler_(scheduler), patience_(patience), timer_(scheduler, [this] { expire(); }) {}

void Waitlist::add(Member& member) {
  if (member.list_ == this) return;
  member.leave();
  member.list_ = this;
  member.older_ = newest_;
  member.newer_ = nullptr;
  member.joined_ = scheduler_.now();
  (newest_ ? newest_->newer_ : oldest_) = &member;
  newest_ = &member;
  ++size_;
  if (!timer_.pending()) timer_.at(oldest_->joined_ + patience_);
}

void Waitlist::expire() {
  const Instant cutoff = scheduler_.now() - patience_;
  // Counted, so that one that joins again at once waits for the next turn.
  for (std::size_t left = size_; left > 0 && oldest_ && oldest_->joined_ <= cutoff; --left) {
    Member& member = *oldest_;
    member.leave();
    member.on_expired();
  }
  if (oldest_) timer_.at(oldest_->joined_ + patience_);
}

}  // namespace pillion::http
