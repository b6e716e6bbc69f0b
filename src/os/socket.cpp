#include "os/socket.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <cstring>

#include "base/file.hpp"
#include "base/shortage.hpp"
#include "base/text.hpp"
#include "os/name_services.hpp"

namespace pillion::os {
namespace {

Result<Fd> open_socket(int family, int type) {
  Fd socket(::socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) return fail_errno("cannot open a socket");
  return socket;
}

/// Opens a Unix socket and binds or connects it. sun_path is short, so a long path goes through /proc.
Result<Fd> attach_unix(const std::string& path, int type, decltype(::connect) attach) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  std::string name = path;
  Fd directory;
  if (name.size() >= sizeof(address.sun_path)) {
    directory.reset(::open(parent_directory(path).c_str(), O_PATH | O_CLOEXEC));
    if (!directory) return fail_errno(path);
    name = format("/proc/self/fd/{}/{}", directory.get(), base_name(path));
  }
  if (name.size() >= sizeof(address.sun_path)) return fail_errno(path, ENAMETOOLONG);
  name.copy(address.sun_path, name.size());
  if (name.starts_with('@')) address.sun_path[0] = '\0';

  auto socket = open_socket(AF_UNIX, type);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size());
  if (socket && attach(socket->get(), reinterpret_cast<const sockaddr*>(&address), size) != 0) {
    return fail_errno(path);
  }
  return socket;
}

/// Without a descriptor for /etc/hosts, libc may say that the name does not exist; errno tells the truth.
/// EAGAIN does not count, since a silent nameserver leaves that too.
std::unexpected<Error> resolver_error(const std::string& host, int error) {
  const int cause = error == EAI_MEMORY ? ENOMEM : errno;
  const std::string context = "cannot resolve the name " + host;
  if (is_shortage(cause) && cause != EAGAIN) return fail_errno(context, cause);
  const bool is_unknown = error == EAI_NONAME || error == EAI_NODATA;
  return std::unexpected(
      Error{format("{}: {}", context, ::gai_strerror(error)), is_unknown ? no_such_name : 0});
}

}  // namespace

Address address_from(const char* host, std::uint16_t port) {
  Address address;
  const auto store = [&](const auto& parsed) {
    address.size = sizeof(parsed);
    std::memcpy(&address.storage, &parsed, sizeof(parsed));
  };
  if (sockaddr_in four{}; ::inet_pton(AF_INET, host, &four.sin_addr) == 1) {
    four.sin_family = AF_INET;
    four.sin_port = htons(port);
    store(four);
  } else if (sockaddr_in6 six{}; ::inet_pton(AF_INET6, host, &six.sin6_addr) == 1) {
    six.sin6_family = AF_INET6;
    six.sin6_port = htons(port);
    store(six);
  }
  return address;
}

HostPort Address::numeric() const {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  ::getnameinfo(get(), size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), parse_integer<std::uint16_t>(port.data()).value_or(0)};
}

Address Address::unmapped() const {
  constexpr std::string_view prefix = "::ffff:";
  const auto [host, port] = numeric();
  return host.starts_with(prefix) && host.contains('.') ? address_from(&host[prefix.size()], port) : *this;
}

bool Address::is_loopback() const {
  const std::string host = unmapped().numeric().host;
  return host == "::1" || host.starts_with("127.");
}

bool Address::is_private() const {
  const Address plain = unmapped();
  if (plain.family() == AF_INET6) {
    const auto& bytes = reinterpret_cast<const sockaddr_in6&>(plain.storage).sin6_addr.s6_addr;
    return (bytes[0] & 0xFEU) == 0xFCU || is_loopback();  // RFC 4193
  }
  const std::uint32_t host = ntohl(reinterpret_cast<const sockaddr_in&>(plain.storage).sin_addr.s_addr);
  // RFC 1918, and RFC 6598, which some clusters use for their pods.
  return host >> 24U == 10 || host >> 20U == 0xAC1 || host >> 16U == 0xC0A8 || host >> 22U == 0x191 ||
         is_loopback();
}

bool Address::operator==(const Address& other) const {
  return size == other.size && std::memcmp(get(), other.get(), size) == 0;
}

Result<std::vector<Address>> resolve(const HostPort& where) {
  use_built_in_name_services();
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_PASSIVE | AI_NUMERICSERV;
  addrinfo* found = nullptr;
  errno = 0;
  const int error = ::getaddrinfo(where.host.empty() ? nullptr : where.host.c_str(),
                                  std::to_string(where.port).c_str(), &hints, &found);
  if (error != 0) return resolver_error(where.host, error);
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
  std::vector<Address> addresses;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    Address& address = addresses.emplace_back();
    address.size = entry->ai_addrlen;
    std::memcpy(&address.storage, entry->ai_addr, entry->ai_addrlen);
  }
  return addresses;
}

std::vector<Address> known_addresses(const HostPort& where) {
  if (is_in_domain(where.host, "localhost")) {
    return {address_from("127.0.0.1", where.port), address_from("::1", where.port)};
  }
  if (is_ip_address(where.host)) return {address_from(where.host.c_str(), where.port)};
  return {};
}

Result<Fd> listen_tcp(const HostPort& where) {
  if (where.host.empty()) {
    // The IPv6 wildcard takes IPv4 too, where the host has IPv6 at all.
    auto both = listen_tcp({"::", where.port});
    if (both || both.error().code == EADDRINUSE) return both;
    return listen_tcp({"0.0.0.0", where.port});
  }
  const auto addresses = resolve(where);
  if (!addresses) return std::unexpected(addresses.error());
  const Address& address = addresses->front();
  auto socket = open_socket(address.family(), SOCK_STREAM);
  if (!socket) return socket;
  set_option(socket->get(), SOL_SOCKET, SO_REUSEADDR, 1);
  set_option(socket->get(), IPPROTO_TCP, TCP_NODELAY, 1);  // Accepted sockets inherit it.
  if (address.family() == AF_INET6) set_option(socket->get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (::bind(socket->get(), address.get(), address.size) != 0 || ::listen(socket->get(), SOMAXCONN) != 0) {
    const int cause = errno;
    return fail_errno("cannot listen on " + address.numeric().text(), cause);
  }
  return socket;
}

Result<Fd> connect_tcp(const Address& address) {
  auto socket = open_socket(address.family(), SOCK_STREAM);
  if (!socket) return socket;
  set_option(socket->get(), IPPROTO_TCP, TCP_NODELAY, 1);
  if (::connect(socket->get(), address.get(), address.size) != 0 && errno != EINPROGRESS) {
    return fail_errno("cannot connect");
  }
  return socket;
}

Result<> connect_result(int socket) {
  int error = 0;
  socklen_t size = sizeof(error);
  ::getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) return fail_errno("cannot connect", error);
  return {};
}

Result<Address> local_address(int socket) {
  Address address;
  if (::getsockname(socket, address.get(), &address.size) != 0) return fail_errno("getsockname");
  return address;
}

Result<Address> peer_address(int socket) {
  Address address;
  if (::getpeername(socket, address.get(), &address.size) != 0) return fail_errno("getpeername");
  return address;
}

bool leads_to_loopback(int socket) {
  const auto peer = peer_address(socket);
  return peer && peer->is_loopback();
}

std::optional<ucred> peer_credentials(int socket) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  return ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? std::optional(peer)
                                                                          : std::nullopt;
}

bool peer_is_same_user_or_root(int socket) {
  const auto peer = peer_credentials(socket);
  return peer && (peer->uid == 0 || peer->uid == ::geteuid());
}

void set_option(int socket, int level, int option, int value) {
  ::setsockopt(socket, level, option, &value, sizeof(value));
}

Result<Address> address_towards(const Address& peer) {
  const auto socket = open_socket(peer.family(), SOCK_DGRAM);
  if (!socket) return std::unexpected(socket.error());
  if (::connect(socket->get(), peer.get(), peer.size) != 0) {
    const int cause = errno;
    return fail_errno("no route to " + peer.numeric().host, cause);
  }
  return local_address(socket->get());
}

Result<Fd> bind_unix(const std::string& path, int type, mode_t mode) {
  if (path.starts_with('@')) return attach_unix(path, type, ::bind);
  struct stat old{};
  if (::lstat(path.c_str(), &old) == 0 && S_ISSOCK(old.st_mode)) ::unlink(path.c_str());
  auto socket = attach_unix(path, type, ::bind);
  if (socket && ::chmod(path.c_str(), mode) != 0) return fail_errno(path);
  return socket;
}

Result<Fd> listen_unix(const std::string& path, mode_t mode) {
  // Nobody can connect before listen, so the mode is in force from the first connection.
  auto socket = bind_unix(path, SOCK_STREAM, mode);
  if (socket && ::listen(socket->get(), SOMAXCONN) != 0) return fail_errno(path);
  return socket;
}

Result<Fd> connect_unix(const std::string& path, int type) { return attach_unix(path, type, ::connect); }

Acceptor::Acceptor(Loop& loop, Fd listener, std::function<void(Fd)> on_connection,
                   std::function<bool()> free_one)
    : on_connection_(std::move(on_connection)),
      free_one_(std::move(free_one)),
      watch_(loop, std::move(listener), [this] { accept_waiting(); }),
      resume_(loop, [this] { watch_.want_read(true); }) {
  watch_.want_read(true);
}

void Acceptor::accept_waiting() {
  constexpr int per_turn = 64;
  for (int count = 0; count < per_turn; ++count) {
    Fd connection(::accept4(watch_.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (connection) {
      on_connection_(std::move(connection));
      continue;
    }
    if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
      if (free_one_ && free_one_()) return;
      watch_.want_read(false);
      resume_.after(100ms);
    }
    return;
  }
}

}  // namespace pillion::os
