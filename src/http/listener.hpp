#pragma once

#include <array>
#include <functional>
#include <memory>
#include <unordered_map>

#include "http/peer.hpp"
#include "os/socket.hpp"

namespace pillion::http {

/// How long a client may keep a connection on which no request is being served.
struct ClientTimeouts {
  Duration head = 5s;      ///< For its first byte, and from the first byte of a head to the last.
  Duration idle = 75s;     ///< Between requests. Longer than a client's own limit, so that the client closes.
  Duration closing = 30s;  ///< To take its last response.
};

struct Counters {
  std::uint64_t connections_open = 0;
  std::uint64_t connections_accepted = 0;
  std::uint64_t requests = 0;
  std::uint64_t refused = 0;  ///< Malformed, oversized or silent.
};

/// Accepts and owns the connections of one port, and keeps those that do nothing from using up
/// descriptors or memory. Everything here happens on the loop's thread.
class Listener {
 public:
  /// May return nothing, to turn the client away.
  using Factory = std::function<std::unique_ptr<Peer>(Listener&, Fd)>;

  Listener(os::Loop& loop, Fd socket, ClientTimeouts timeouts, Factory factory);

  os::Loop& loop() const { return loop_; }
  const Counters& counters() const { return counters_; }

  // Shared by all connections, so nothing in them lasts beyond one event.
  os::Bytes buffer() { return *buffer_; }
  Head& head() { return head_; }

  /// Closes the connection that is least likely to be missed. False if all are being served.
  bool shed() { return shed_beyond(0); }

  /// Call before taking a descriptor for a client's request. It sheds connections until that leaves enough
  /// descriptors for supervising children. False if it cannot, or if memory is scarce.
  bool make_room();

 private:
  friend class Peer;
  using Buffer = std::array<char, std::size_t{128} << 10U>;

  /// Small, since what follows a head may have to be kept.
  os::Bytes head_buffer() { return buffer().first(std::size_t{16} << 10U); }

  void admit(Fd socket);
  void wait_in(Peer& peer, TimeoutList& list);
  void remove(Peer& peer);
  bool shed_beyond(std::size_t spared);
  void shed_oldest(TimeoutList& list);

  os::Loop& loop_;
  Factory factory_;
  int scarce_from_;    ///< A descriptor with this number shows that few are left.
  int reserved_from_;  ///< With this many open, the rest are kept for supervision.
  Counters counters_;
  std::unique_ptr<Buffer> buffer_ = std::make_unique_for_overwrite<Buffer>();
  Head head_;
  TimeoutList woken_;       ///< Those that go on at the loop's next turn.
  TimeoutList silent_;      ///< Those that have sent nothing yet.
  TimeoutList unfinished_;  ///< Those that have sent part of a head.
  TimeoutList idle_;
  TimeoutList closing_;
  std::unordered_map<Peer*, std::unique_ptr<Peer>> peers_;
  os::Acceptor acceptor_;
};

}  // namespace pillion::http
