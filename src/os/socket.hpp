#pragma once

#include <sys/socket.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "base/result.hpp"
#include "base/url.hpp"
#include "os/loop.hpp"

/// Every socket made here is non-blocking and closed on exec.
namespace pillion::os {

/// An IPv4 or IPv6 address with a port.
struct Address {
  sockaddr_storage storage{};
  socklen_t size = sizeof(storage);

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  int family() const { return storage.ss_family; }
  HostPort numeric() const;
  /// 127.0.0.1 for ::ffff:127.0.0.1, and so for any IPv4 address that is written as IPv6.
  Address unmapped() const;
  bool is_loopback() const;
  /// Loopback, or in a range that the internet does not route.
  bool is_private() const;
  bool operator==(const Address& other) const;
};

/// `host` must be an IP address.
Address address_from(const char* host, std::uint16_t port);

/// The code of `resolve`'s error when DNS says that the name does not exist, rather than failing to say.
inline constexpr int no_such_name = ENXIO;

/// Never empty. Blocks for as long as DNS does, unless the host is an address.
/// An empty host stands for every local address.
Result<std::vector<Address>> resolve(const HostPort& where);

/// What needs no look-up: an address, or localhost and the names under it (RFC 6761). Otherwise none.
std::vector<Address> known_addresses(const HostPort& where);

/// Port 0 takes a free one. An empty host listens on every address. Resolves, so it may block.
Result<Fd> listen_tcp(const HostPort& where);

/// Begins to connect. The socket turns writable when `connect_result` has the outcome.
Result<Fd> connect_tcp(const Address& address);
Result<> connect_result(int socket);

Result<Address> local_address(int socket);

Result<Address> peer_address(int socket);
bool leads_to_loopback(int socket);

/// Who is at the other end of a Unix socket. The pid is 0 for a process outside this PID namespace.
std::optional<ucred> peer_credentials(int socket);

/// Whether the other end of a Unix socket belongs to this process's user or to root.
bool peer_is_same_user_or_root(int socket);

/// A failure is ignored.
void set_option(int socket, int level, int option, int value);

/// The local address from which packets to `peer` would leave. Sends nothing.
Result<Address> address_towards(const Address& peer);

/// A path may be of any length; one that begins with "@" is in the abstract namespace.
/// A file left at the path is replaced: the caller holds whatever lock makes that safe.
Result<Fd> bind_unix(const std::string& path, int type, mode_t mode);
Result<Fd> listen_unix(const std::string& path, mode_t mode);
Result<Fd> connect_unix(const std::string& path, int type = SOCK_STREAM);

/// Hands over each connection that arrives. When descriptors run out it pauses instead of spinning,
/// unless `free_one` can close one and says so.
class Acceptor {
 public:
  Acceptor(Loop& loop, Fd listener, std::function<void(Fd)> on_connection,
           std::function<bool()> free_one = {});

  int fd() const { return watch_.fd(); }

 private:
  void accept_waiting();

  std::function<void(Fd)> on_connection_;
  std::function<bool()> free_one_;
  Watch watch_;
  Timer resume_;
};

}  // namespace pillion::os
