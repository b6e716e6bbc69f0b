#include "http/dialer.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "base/shortage.hpp"

namespace pillion::http {
namespace {

/// How long DNS, or one address, has before the next best is tried too.
constexpr Duration head_start = 200ms;

/// Each server's addresses from the last look-up that worked. For any thread.
class LastGood {
 public:
  /// Never destroyed, since nothing waits for a look-up.
  static LastGood& instance() {
    static LastGood& known = *new LastGood;
    return known;
  }

  /// Blocks for as long as DNS does.
  Result<> refresh(const HostPort& server) {
    const auto found = os::resolve(server);
    const std::scoped_lock lock(mutex_);
    // A name that no longer exists may have left its address to a stranger.
    if (!found && found.error().code == os::no_such_name) addresses_.erase(server.text());
    if (!found) return std::unexpected(found.error());
    addresses_[server.text()] = *found;
    return {};
  }

  std::vector<os::Address> of(const HostPort& server) {
    const std::scoped_lock lock(mutex_);
    const auto found = addresses_.find(server.text());
    return found == addresses_.end() ? std::vector<os::Address>() : found->second;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::vector<os::Address>> addresses_;
};

Result<Fd> begin_connecting(const os::Address& address) {
  auto socket = os::connect_tcp(address);
  if (socket || socket.error().code != EADDRNOTAVAIL) return socket;
  // The same errno stands for a host without IPv6, where a datagram finds no way either.
  if (!os::address_towards(address)) return socket;
  return std::unexpected(Error{"cannot connect: no local port is free", EAGAIN});
}

}  // namespace

Dialer::Dialer(os::Loop& loop, HostPort server, Duration timeout, Done done)
    : loop_(loop),
      server_(std::move(server)),
      timeout_(timeout),
      done_(std::move(done)),
      addresses_(os::known_addresses(server_)),
      timer_(loop, [this] { advance(); }) {
  if (addresses_.empty()) look_up();
  timer_.soon();
}

void Dialer::look_up() {
  awaits_dns_ = true;
  last_good_from_ = loop_.now() + std::min(head_start, timeout_ / 4);
  lookup_.emplace(
      loop_, server_.text(), [server = server_] { return LastGood::instance().refresh(server); },
      [this](const Result<>& found) {
        awaits_dns_ = false;
        if (!found && !failure_) {
          failure_ = failure_at(Failure::Stage::dns, found.error()).error();
          failure_->dns_is_silent = found.error().code != os::no_such_name;
        }
        advance();
      });
}

void Dialer::add_last_good() {
  for (const os::Address& address : LastGood::instance().of(server_)) {
    if (std::ranges::count(addresses_, address) == 0) addresses_.push_back(address);
  }
}

void Dialer::look_again() {
  if (lookup_ && awaits_dns_ && lookup_->has_ended()) return lookup_->look_again();
  advance();
}

void Dialer::advance() {
  if (!done_) return;
  try {
    const Instant now = loop_.now();
    const bool prefers_fresh = awaits_dns_ && now < last_good_from_;
    if (lookup_ && !prefers_fresh) add_last_good();

    std::optional<Fd> socket = take_connected();
    while (!socket && tried_ < addresses_.size() && (attempts_.empty() || now >= next_attempt_)) {
      socket = try_next();
    }
    if (socket) return finish(std::move(*socket));
    if (attempts_.empty() && !awaits_dns_ && failure_) return finish(std::unexpected(*failure_));
    if (!attempts_.empty() && now >= deadline_) return finish(std::unexpected(timed_out()));

    if (attempts_.empty()) return timer_.at(prefers_fresh ? std::optional(last_good_from_) : std::nullopt);
    timer_.at(tried_ < addresses_.size() ? next_attempt_ : deadline_);
  } catch (const std::bad_alloc&) {
    finish(std::unexpected(Failure{Failure::Stage::connect, "out of memory", ENOMEM}));
  }
}

std::optional<Fd> Dialer::take_connected() {
  for (auto attempt = attempts_.begin(); attempt != attempts_.end();) {
    if (!is_ready(attempt->fd(), POLLOUT)) {
      ++attempt;
      continue;
    }
    const Result<> connected = os::connect_result(attempt->fd());
    if (connected) return attempt->release();
    remember(connected.error());
    attempt = attempts_.erase(attempt);
    next_attempt_ = {};
  }
  return std::nullopt;
}

std::optional<Fd> Dialer::try_next() {
  // The families take turns, since one of them is often broken as a whole.
  const auto next = addresses_.begin() + static_cast<std::ptrdiff_t>(tried_);
  if (tried_ > 0) {
    const auto differs = [&](const os::Address& one) { return one.family() != (next - 1)->family(); };
    const auto other = std::find_if(next, addresses_.end(), differs);
    if (other != addresses_.end()) std::rotate(next, other, other + 1);
  }
  ++tried_;

  auto socket = begin_connecting(*next);
  if (socket && !is_ready(socket->get(), POLLOUT)) {
    const Instant now = loop_.now();
    if (attempts_.empty()) deadline_ = now + timeout_;
    next_attempt_ = now + std::min<Duration>(head_start, timeout_ / std::ssize(addresses_));
    attempts_.emplace_back(loop_, std::move(*socket), nullptr, [this] { advance(); }).want_write(true);
    return std::nullopt;
  }
  const Result<> connected = socket ? os::connect_result(socket->get()) : std::unexpected(socket.error());
  if (connected) return std::move(*socket);
  remember(connected.error());
  return std::nullopt;
}

/// A shortage outranks all else, since the address that could not be tried may be the good one.
void Dialer::remember(const Error& error) {
  constexpr auto stage = Failure::Stage::connect;
  if (failure_ && failure_->shortage != 0) return;
  if (is_shortage(error.code)) {
    failure_ = {stage, error.message, error.code};
  } else if (error.code == ECONNREFUSED) {
    failure_ = {stage, "connection refused by " + server_.text()};
  } else if (!failure_) {
    failure_ = {stage, fail_errno("cannot connect to " + server_.text(), error.code).error().message};
  }
}

Failure Dialer::timed_out() const {
  if (failure_ && failure_->shortage != 0) return *failure_;
  if (!attempts_.empty() || !awaits_dns_ || !lookup_) {
    return {Failure::Stage::connect, "timed out connecting to " + server_.text()};
  }
  if (!lookup_->has_begun()) {
    return {Failure::Stage::connect, "no thread is free to look up " + server_.host, EAGAIN};
  }
  return failure_.value_or(Failure{
      .stage = Failure::Stage::dns, .message = "timed out resolving " + server_.host, .dns_is_silent = true});
}

void Dialer::finish(std::expected<Fd, Failure> outcome) {
  timer_.cancel();
  attempts_.clear();
  contain([&] { std::exchange(done_, nullptr)(std::move(outcome)); });
}

}  // namespace pillion::http
