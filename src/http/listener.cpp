#include "http/listener.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>

#include "base/shortage.hpp"

namespace pillion::http {
namespace {

/// Each may hold a head's worth of memory.
constexpr std::size_t unfinished_limit = 256;

/// While descriptors are merely scarce, the newest few of each kind get their chance.
constexpr std::size_t newest_spared = 8;

int descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int>(std::min<rlim_t>(limit.rlim_cur, 1U << 20U));
}

}  // namespace

Listener::Listener(os::Loop& loop, Fd socket, ClientTimeouts timeouts, Factory factory)
    : loop_(loop),
      factory_(std::move(factory)),
      scarce_from_(descriptor_limit() / 4 * 3),
      reserved_from_(descriptor_limit() - std::clamp(descriptor_limit() / 8, 32, 4096)),
      woken_(loop, Duration::zero()),
      silent_(loop, timeouts.head),
      unfinished_(loop, timeouts.head),
      idle_(loop, timeouts.idle),
      closing_(loop, timeouts.closing),
      acceptor_(
          loop, std::move(socket), [this](Fd client) { admit(std::move(client)); },
          [this] { return shed(); }) {
  // A stream has no idle limit, so only the kernel can find that its client's host is gone.
  // Accepted sockets inherit these.
  os::set_option(acceptor_.fd(), SOL_SOCKET, SO_KEEPALIVE, 1);
  os::set_option(acceptor_.fd(), IPPROTO_TCP, TCP_KEEPIDLE, 60);
  os::set_option(acceptor_.fd(), IPPROTO_TCP, TCP_KEEPINTVL, 10);
}

bool Listener::make_room() {
  while (Fd::open() >= reserved_from_) {
    if (shed()) continue;
    say_shortage({"too few descriptors are left for more requests", EMFILE}, "they get 503");
    return false;
  }
  if (!memory_is_scarce()) return true;
  say_shortage({"too little memory is left for more requests", ENOMEM}, "they get 503");
  return false;
}

void Listener::admit(Fd socket) {
  // The kernel gives out the lowest free number. A real request needs a second descriptor.
  if (socket.get() >= scarce_from_ && shed_beyond(newest_spared)) shed_beyond(newest_spared);
  auto made = factory_(*this, std::move(socket));
  if (!made) return;
  ++counters_.connections_accepted;
  Peer& peer = *made;
  peers_.emplace(&peer, std::move(made));
  counters_.connections_open = peers_.size();
  // A request that is here already must not be shed with the silent ones behind it.
  peer.on_readable();
}

void Listener::remove(Peer& peer) {
  peers_.erase(&peer);
  counters_.connections_open = peers_.size();
}

void Listener::wait_in(Peer& peer, TimeoutList& list) {
  list.add(peer);
  if (unfinished_.size() > unfinished_limit) shed_oldest(unfinished_);
}

bool Listener::shed_beyond(std::size_t spared) {
  const std::array lists{&silent_, &unfinished_, &closing_, &idle_};
  const auto* first = std::ranges::find_if(lists, [spared](auto* list) { return list->size() > spared; });
  if (first != lists.end()) shed_oldest(**first);
  return first != lists.end();
}

void Listener::shed_oldest(TimeoutList& list) {
  auto& peer = static_cast<Peer&>(*list.oldest());
  if (&list == &silent_ || &list == &unfinished_) peer.refuse(503, "there are too many connections\n");
  remove(peer);
}

}  // namespace pillion::http
